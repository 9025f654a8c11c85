"""`agentconsole demo`: five example agents. Every person, firm and record in it is invented."""

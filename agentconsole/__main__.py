from agentconsole.cli import main

main(prog_name="agentconsole")

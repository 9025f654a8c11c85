"""The demo's agents, each with the policy file that lies beside it."""

from pathlib import Path

from agentconsole.demo.bank.agent import reporter
from agentconsole.demo.credit.agent import credit_review
from agentconsole.demo.inspection.agent import inspect_screen
from agentconsole.demo.shop.agent import support
from agentconsole.demo.triage.agent import triage

AGENTS = (support, reporter, credit_review, inspect_screen, triage)
POLICY_FILES = sorted(Path(__file__).parent.glob("*/policy.toml"))

"""Give a running lab another scheduler profile."""

import argparse

from common import audit_hosts, plan
from configure import SCHEDULERS, write_plan

parser = argparse.ArgumentParser(prog="lab scheduler")
parser.add_argument("profile", choices=SCHEDULERS)
write_plan(plan(), parser.parse_args().profile)
audit_hosts()

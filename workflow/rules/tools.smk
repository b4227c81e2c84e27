"""Look for the programs that this run's jobs need, before the first of them starts."""

from itclab.errors import ToolError
from itclab.tools import require_cmdstan, require_quarto

TOOLS = {"compile_stan": require_cmdstan, "recompile_stan": require_cmdstan, "render": require_quarto}


def check_tools():
    """Stop if a planned job lacks its program."""
    planned = {job.rule.name for job in workflow.dag.needrun_jobs()}
    missing = []
    for name in sorted(planned & TOOLS.keys()):
        try:
            TOOLS[name]()
        except ToolError as error:
            missing.append(str(error))
    if missing:
        sys.exit("\n".join(["Nothing was run.", *missing]))

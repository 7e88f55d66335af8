"""Has a real agent, outside any sandbox, work in a project where invigil's hooks are installed.

The mock provider has it make a wrong edit, and mends that only once the failure has reached it.
"""

import json
import subprocess
from pathlib import Path

from support import mock_provider

PROMPT = f"{mock_provider.MISTAKE} Simplify the fee."
ARGUMENTS = {
    "claude": ["--allowedTools", "Bash,Agent,EnterWorktree", "-p"],
    # A person would approve the hooks once, at the terminal.
    "codex": ["exec", "--sandbox=danger-full-access", "--dangerously-bypass-hook-trust"],
    "gemini": ["-m", "gemini-2.5-pro", "--approval-mode=yolo", "-p"],
    "copilot": ["--allow-all-tools", "--trust-folder", "-p"],
}
CLAUDE_PROMPTS = {
    "hook, subagent": mock_provider.DELEGATE,
    "hook, worktree": f"{mock_provider.MOVE} {PROMPT}",
    "hook, isolated": f"{mock_provider.DELEGATE} {mock_provider.ISOLATE}",
}


def prompts(name: str) -> dict[str, str]:
    """Each conversation to have with the agent, by its label."""
    if name not in ARGUMENTS:
        return {}
    return {"hook": PROMPT} | (CLAUDE_PROMPTS if name == "claude" else {})


def settle(name: str, home: Path, project: Path, url: str, key: str) -> dict[str, str]:
    """Writes the user's own settings for the agent, and returns its variables."""
    (home / f".{name}").mkdir()
    if name == "copilot":
        return {
            "COPILOT_OFFLINE": "true",
            "COPILOT_PROVIDER_TYPE": "anthropic",
            "COPILOT_PROVIDER_BASE_URL": url,
            "COPILOT_PROVIDER_API_KEY": key,
            "COPILOT_MODEL": "claude-sonnet-4.5",
        }
    if name == "claude":
        signal = {"type": "command", "command": f"touch {mock_provider.STOPPED}"}
        own = {"hooks": {"Stop": [{"hooks": [signal]}]}}
        (home / ".claude/settings.json").write_text(json.dumps(own))
        return {
            "ANTHROPIC_BASE_URL": url,
            "ANTHROPIC_API_KEY": key,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }
    if name == "codex":
        (home / ".codex/config.toml").write_text(
            'model_provider = "mock"\ncheck_for_update_on_startup = false\n'
            "analytics.enabled = false\nfeatures.plugins = false\n"
            f'[model_providers.mock]\nname = "mock"\nbase_url = "{url}/v1"\n'
            f'env_key = "OPENAI_API_KEY"\n[projects."{project}"]\ntrust_level = "trusted"\n'
        )
        return {"OPENAI_API_KEY": key}
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        "privacy": {"usageStatisticsEnabled": False},
    }
    (home / ".gemini/settings.json").write_text(json.dumps(settings))
    return {
        "GOOGLE_GEMINI_BASE_URL": url,
        "GEMINI_API_KEY": key,
        "GEMINI_CLI_TRUST_WORKSPACE": "true",
    }


def faults(
    invigil: Path, name: str, prompt: str, project: Path, environment: dict[str, str], key: str
) -> tuple[list[str], str]:
    """Returns what went wrong, and all that the agent printed."""
    mock, home = mock_provider.Provider(), Path(environment["HOME"])
    environment = environment | settle(name, home, project, mock.url, key)

    def run(*command: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            command,
            cwd=project,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=300,
            check=False,
        )

    run(str(invigil), "hook", "install", name).check_returncode()
    if name == "copilot":
        # Copilot CLI runs Claude Code's hooks too, and must still hear each verdict once.
        run(str(invigil), "hook", "install", "claude").check_returncode()
    done = run(name, *ARGUMENTS[name], prompt)
    mock.shutdown()
    files = (home / ".local/state/invigil/runs").glob("*/report.json")
    reports = sorted((json.loads(file.read_text()) for file in files), key=lambda r: r["started"])
    verdicts = [report["verdict"] for report in reports]
    changed = {file["path"] for report in reports for file in report["files"]}
    worktree = next(project.glob(".claude/worktrees/*"), None)
    wants_worktree = mock_provider.MOVE in prompt or mock_provider.ISOLATE in prompt
    source = ((worktree or project) / mock_provider.FILE).read_text()
    checks = {
        f"the agent exited with {done.returncode}": done.returncode == 0,
        f"the verdicts are {verdicts}": verdicts == ["rejected", "accepted"],
        f"the patches changed {changed}": changed == {mock_provider.FILE},
        f"the worktree is {worktree}": (worktree is not None) == wants_worktree,
        "the edit was not mended": mock_provider.NEW in source,
    }
    return [fault for fault, holds in checks.items() if not holds], done.stdout

"""Runs exarch as an agent of Harbor's: harbor run --agent exarch_harbor:Exarch"""

import json
import shlex
import shutil
from pathlib import Path
from typing import Any, override

from harbor.agents.capabilities import AgentCapabilities
from harbor.agents.installed.base import BaseInstalledAgent, with_prompt_template
from harbor.environments.base import BaseEnvironment
from harbor.models.agent.context import AgentContext
from harbor.models.trajectories import (
    Agent,
    FinalMetrics,
    Metrics,
    Observation,
    ObservationResult,
    Step,
    ToolCall,
    Trajectory,
)

type Event = dict[str, Any]

EVENTS = "exarch.jsonl"
# Only the chosen provider's variables enter the environment. The rest follow the pattern PROVIDER_API_KEY.
VARIABLES = {
    "anthropic": ["ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"],
    "openai": ["OPENAI_API_KEY", "OPENAI_BASE_URL"],
    "ollama": ["OLLAMA_HOST"],
    "qwen": ["DASHSCOPE_API_KEY"],
    "opencode-zen": ["OPENCODE_API_KEY"],
    "opencode-go": ["OPENCODE_API_KEY"],
}
# A task is free to change its whole container, which is the sandbox.
DEFAULT_FLAGS = "--base dangerous --no-undo"


class Exarch(BaseInstalledAgent):
    """Takes `binary`, a Linux build for the environment's processor, and `flags` for exarch."""

    capabilities = AgentCapabilities(atif=True)
    program = "/installed-agent/exarch"

    def __init__(self, *args: Any, binary: str | None = None, flags: str = DEFAULT_FLAGS, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.binary, self.flags = binary or shutil.which("exarch"), shlex.split(flags)

    @staticmethod
    @override
    def name() -> str:
        return "exarch"

    @override
    def get_version_command(self) -> str:
        return shlex.join([self.program, "--version"])

    @override
    def parse_version(self, stdout: str) -> str:
        return stdout.split()[-1]

    @override
    async def install(self, environment: BaseEnvironment) -> None:
        if not self.binary:
            raise RuntimeError("exarch is not on the PATH; name a Linux build with --ak binary=PATH")
        await environment.upload_file(self.binary, self.program)
        await self.exec_as_root(environment, shlex.join(["chmod", "755", self.program]) + " && " + self.get_version_command())
        if (await environment.exec("test -e /etc/ssl/certs/ca-certificates.crt -o -e /etc/pki/tls/certs/ca-bundle.crt")).return_code:
            await self.ensure_system_dependencies(environment, ("ca_certificates",))

    @override
    @with_prompt_template
    async def run(self, instruction: str, environment: BaseEnvironment, context: AgentContext) -> None:
        provider, slash, _ = (self.model_name or "").partition("/")
        if not slash or not self.model_name:
            raise ValueError("name the model as --model PROVIDER/MODEL")
        names = VARIABLES.get(provider, [provider.upper() + "_API_KEY"])
        env = {name: value for name in names if (value := self._get_env(name))}

        # A file, because an argument may hold only 128 KiB.
        task = self.program + "-task.txt"
        (self.logs_dir / "task.txt").write_text(instruction, encoding="utf-8")
        await environment.upload_file(self.logs_dir / "task.txt", task)
        await self.exec_as_root(environment, shlex.join(["chmod", "644", task]))
        command = shlex.join([self.program, "--trust", "--model", self.model_name, "--output-format", "stream-json", "--file", task, *self.flags])
        log = shlex.quote(str(self.environment_logs_dir / EVENTS))
        # A verification that did not pass and a spent limit are the task's to grade. They are no fault of the run.
        await self.exec_as_agent(environment, f"{command} </dev/null >{log}; s=$?; case $s in 3|4|5) ;; *) exit $s;; esac", env=env)

    @override
    def convert_trajectory(self, logs_dir: Path) -> Trajectory | None:
        by_agent: dict[str, list[Event]] = {}
        for event in read_events(logs_dir / EVENTS):
            by_agent.setdefault(event.get("agent", ""), []).append(event)
        session = next((e["data"]["session"] for e in by_agent.get("", []) if e["type"] == "run"), None)
        agent = Agent(name=self.name(), version=self.version() or "unknown", model_name=self.model_name)
        trajectories = {
            name: Trajectory(session_id=session, trajectory_id=f"{session}/{name}", agent=agent, steps=steps)
            for name, events in by_agent.items()
            if (steps := steps_of(events))
        }
        if root := trajectories.pop("", None):
            total = metrics_of([e for events in by_agent.values() for e in events if e["type"] == "charge"])
            root.subagent_trajectories = list(trajectories.values()) or None
            root.final_metrics = FinalMetrics(
                total_prompt_tokens=total.prompt_tokens,
                total_completion_tokens=total.completion_tokens,
                total_cached_tokens=total.cached_tokens,
                total_cost_usd=total.cost_usd,
                total_steps=len(root.steps),
            )
        return root

    @override
    def populate_context_post_run(self, context: AgentContext) -> None:
        trajectory = self.convert_trajectory(self.logs_dir)
        if trajectory and (total := trajectory.final_metrics):
            (self.logs_dir / "trajectory.json").write_text(json.dumps(trajectory.to_json_dict(), indent=2), encoding="utf-8")
            context.n_input_tokens, context.n_output_tokens = total.total_prompt_tokens, total.total_completion_tokens
            context.n_cache_tokens, context.cost_usd = total.total_cached_tokens, total.total_cost_usd


def read_events(path: Path) -> list[Event]:
    """A run that was killed may have left no file, or half a line."""
    lines = path.read_bytes().split(b"\n")[:-1] if path.exists() else []
    return [event for line in lines if "seq" in (event := json.loads(line))]


def metrics_of(charges: list[Event]) -> Metrics:
    def total(*fields: str) -> int:
        return sum(charge["data"]["usage"][field] for charge in charges for field in fields)

    costs = [charge["data"]["cost_usd"] for charge in charges]
    return Metrics(
        prompt_tokens=total("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"),
        completion_tokens=total("output_tokens"),
        cached_tokens=total("cache_read_input_tokens"),
        cost_usd=None if None in costs else sum(costs),
    )


def steps_of(events: list[Event]) -> list[Step]:
    """One agent's conversation. A reply bears the cost of the attempts and summaries before it."""
    steps: list[Step] = []
    charges: list[Event] = []
    results: list[ObservationResult] = []
    for event in events:
        data, place = event["data"], {"step_id": len(steps) + 1, "timestamp": event["time"]}
        match event["type"]:
            case "charge":
                charges.append(event)
            case "prompt":
                steps.append(Step(**place, source="user" if data["from"] in ("user", "parent") else "system", message=data["text"]))
            case "reply":
                steps.append(step_of(data["message"].get("parts") or [], place, metrics_of(charges)))
                charges, results = [], (observation.results if (observation := steps[-1].observation) else [])
            case "call_result":
                results.append(ObservationResult(source_call_id=data["id"], content=data["text"]))
    return steps


def step_of(parts: list[Event], place: Event, metrics: Metrics) -> Step:
    def text(kind: str) -> str:
        return "".join(part.get("text", "") for part in parts if part["kind"] == kind)

    calls = [
        ToolCall(tool_call_id=part["id"], function_name=part.get("name", ""), arguments=arguments_of(part.get("arguments", "")))
        for part in parts
        if part["kind"] == "call"
    ]
    return Step(
        **place,
        source="agent",
        message=text("text"),
        reasoning_content=text("reasoning") or None,
        tool_calls=calls or None,
        observation=Observation(results=[]) if calls else None,
        metrics=metrics,
    )


def arguments_of(text: str) -> dict[str, Any]:
    """A model may write anything."""
    try:
        arguments = json.loads(text)
    except ValueError:
        arguments = None
    return arguments if isinstance(arguments, dict) else {"malformed": text}

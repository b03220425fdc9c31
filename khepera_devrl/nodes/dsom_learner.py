"""The learner: stripes and odometry in, cmd_vel and transitions out. Or it studies a playback."""

import uuid
from pathlib import Path

from std_msgs.msg import String

from khepera_devrl.control.stepper import Stepper
from khepera_devrl.development.agents import Agent, BackgroundLearningAgent, GreedyAgent
from khepera_devrl.development.chain import skills_to_perform
from khepera_devrl.development.offline import learn_recording
from khepera_devrl.development.recordings.records import Outbox, Record, acknowledgement
from khepera_devrl.development.training import Training, open_store
from khepera_devrl.errors import UserError
from khepera_devrl.nodes import messages
from khepera_devrl.nodes.delivery import Sender
from khepera_devrl.nodes.reward_topic import RewardTopic
from khepera_devrl.nodes.shell import Shell, run_node
from khepera_devrl.nodes.stepping import Stepping
from khepera_devrl.runs.folder import RunFolder, default_path
from khepera_devrl.transitions import Recording, Transitions

_PROGRESS_S = 3.0


def _report(node: Shell, out: Path) -> None:
    from khepera_devrl.development.report.page import write_report

    node.get_logger().info(f"saved; the report is {write_report(RunFolder.open(out))}")


class LiveLearner:
    """The node while it drives a robot, to learn or to perform a policy."""

    def __init__(self, node: Shell) -> None:
        self._node, settings = node, node.settings
        self._out = Path(node.options.out or default_path())
        self._agent = self._make_agent()
        self._is_moving = False
        self._dropped = self._shown_steps = 0
        self._outbox = Outbox(uuid.uuid4().hex, settings.layout)
        self._sender = Sender(node, self._outbox, "transitions", "transitions/committed")
        stepping, part = Stepping(node, self._decide), settings.tasks[0].from_topic
        self._rewards = None
        if part and node.options.learn:
            self._rewards = RewardTopic(node, part, self._agent, stepping.now_s)
        node.every(_PROGRESS_S, self._show_progress)
        node.closing.callback(self._save)
        node.closing.callback(stepping.base.close)

    def _make_agent(self) -> Agent:
        options, settings = self._node.options, self._node.settings
        policy = Path(options.policy) if options.policy else None
        if options.learn:
            settings.require_declared_rewards(has_topics=True)
        if options.learn and options.resume:
            return BackgroundLearningAgent(
                Training.resume(self._out, settings, policy, handed_over=True)
            )
        if options.learn:
            return BackgroundLearningAgent(Training.start(settings, self._out, policy))
        if policy is None:
            raise UserError("without learning, the policy parameter must name a run")
        steps = None if options.endless else settings.steps
        policies = [skill.policy() for skill in skills_to_perform(options.task, policy, settings)]
        return GreedyAgent(policies, settings, settings.performed, steps)

    def _decide(self, stepper: Stepper, now_s: float) -> None:
        assert stepper.reading
        agent, outcome, given = self._agent, stepper.outcome(), 0.0
        if not self._outbox.waiting:
            agent.on_all_stored()
        if self._is_moving:
            if outcome and self._rewards and not agent.is_resetting:
                if (reward := self._rewards.reward_for(stepper.reading)) is None:
                    return
                given = reward
            if not outcome:
                self._dropped += 1
                self._node.get_logger().warning(f"dropped an action: {stepper.broken}")
            self._is_moving = False
            for transition in agent.experience(outcome, given):
                self._sender.send(transition)
        if agent.done:
            self._node.stop.set()
        else:
            stepper.start(agent.choose(stepper.reading.levels), now_s)
            self._is_moving = True

    def _show_progress(self) -> None:
        agent = self._agent
        for line in agent.news():
            self._node.get_logger().info(line)
        if agent.steps != self._shown_steps:
            self._shown_steps = agent.steps
            total = f"/{agent.total_steps}" if agent.total_steps else ""
            dropped = f", {self._dropped} actions dropped" if self._dropped else ""
            self._node.get_logger().info(f"step {agent.steps}{total}: {agent.status()}{dropped}")

    def _save(self) -> None:
        options, outbox = self._node.options, self._outbox
        with self._agent:
            outbox.waiting.extend(self._agent.finish())
            if outbox.waiting and (options.learn or options.out):
                # The store node stops along with this one, so the last few go in directly.
                with open_store(RunFolder(self._out).store_file, self._node.settings) as store:
                    store.append(outbox.run_id, outbox.first, outbox.waiting)
        if options.learn:
            _report(self._node, self._out)


class PlaybackLearner:
    """The node while it learns from a recording that the store plays back."""

    def __init__(self, node: Shell) -> None:
        self._node = node
        self._run_id: str | None = None
        self._parts: list[Transitions] = []
        self._count = 0
        self._received = node.create_publisher(String, "replay/received", messages.LOSSLESS)
        node.create_subscription(String, "replay", self._on_record, messages.LOSSLESS)
        node.get_logger().info("waiting for the playback on replay")

    def _on_record(self, message: String) -> None:
        record, node = Record.from_json(message.data), self._node
        if record.run_id != self._run_id:
            self._run_id, self._parts, self._count = record.run_id, [], 0
        self._parts.append(record.after(self._count - 1).transitions)
        self._count += len(self._parts[-1])
        self._received.publish(String(data=acknowledgement(record.run_id, self._count - 1)))
        if self._count == record.total:
            out = Path(node.options.out or default_path())
            recording = Recording(record.recording.layout, Transitions.join(*self._parts))
            learn_recording(recording, node.settings, out, [Path(node.options.dataset).name])
            _report(node, out)
            node.stop.set()


def main() -> None:
    shown = ("seed", "sensor", "actions", "learner", "growth", "control", "camera", "robot")
    shown_options = ("out", "resume", "policy", "task", "learn", "endless", "dataset", "lockstep")
    run_node(
        "dsom_learner",
        (*shown, *shown_options, "safety", "enable_stamped_cmd_vel"),
        lambda node: PlaybackLearner(node) if node.options.dataset else LiveLearner(node),
    )


if __name__ == "__main__":
    main()

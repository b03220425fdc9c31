"""A run that begins with the transitions of a person's driving."""

from collections.abc import Iterable, Sequence

from khepera_devrl.development.recordings.appending import keeper
from khepera_devrl.development.training import Training
from khepera_devrl.errors import UserError
from khepera_devrl.settings import Settings
from khepera_devrl.transitions import Transition


def fully_grown(settings: Settings) -> Settings:
    """A person uses every action from the start."""
    return settings.updated({"growth.at_step": 0})


def taught(training: Training, batches: Iterable[Sequence[Transition]]) -> Training:
    """Stores the batches in a new run, and opens that again to learn from them.

    They add to the first task's steps, so that a run that is killed meanwhile can be resumed.
    """
    run, settings, count = training.run, training.settings, 0
    try:
        with keeper(run.store_file, settings) as keep:
            for batch in batches:
                count += len(batch)
                run.save_settings(
                    settings.updated({"tasks.0.steps": settings.tasks[0].steps + count})
                )
                keep(batch)
        if not count:
            raise UserError("nothing was taught: no stretch of the driving moved as an action does")
    except BaseException:
        if not count:
            run.discard()
        raise
    finally:
        training.release()
    return Training.resume(run.path)

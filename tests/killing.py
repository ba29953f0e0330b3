"""Running the relation script in a process that gets SIGKILL at a chosen step."""

import multiprocessing
import os
import signal
import sys
from itertools import count

import run_relation

_ON_DISK = {"open", "os.mkdir", "os.rename", "os.remove", "os.rmdir", "shutil.rmtree"}


def killed_at(step, flags, folder):
    """Whether the run died just before its `step`th use of a path in `folder`."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["run_relation", "transformers.models.bert.modeling_bert"])
    process = context.Process(target=_run, args=(step, flags, str(folder)))
    process.start()
    process.join()
    assert process.exitcode in (0, -signal.SIGKILL)
    return process.exitcode != 0


def _run(step, flags, folder):
    steps = count()

    def kill(event, arguments):
        if event in _ON_DISK and folder in str(arguments[0]) and next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(kill)
    run_relation.main([*flags, "--output_dir", folder])

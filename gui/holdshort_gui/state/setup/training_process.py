"""Runs `holdshort-train task` in a subprocess. The app imports no training code."""

import json
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from holdshort_gui.state.worker import UiDispatcher

_REQUIRED_MODULES = ("holdshort_training", "lightgbm", "treelite", "scipy", "shapely")


def find_training_command() -> list[str] | None:
    """Return the command line of `holdshort-train`, or None if training is not installed."""
    if getattr(sys, "frozen", False):
        program = Path(sys.executable).with_stem("holdshort-train")
        return [str(program)] if program.is_file() else None
    # -P keeps the working directory, which may hold any files, off the module path.
    return [sys.executable, "-P", "-m", "holdshort_training"] if all(map(find_spec, _REQUIRED_MODULES)) else None


class TrainingProcess:
    """Callbacks run on the UI thread, and none runs after `cancel_task`."""

    def __init__(
        self,
        dispatch: UiDispatcher,
        request: Mapping[str, object],
        on_result: Callable[[Any], None],
        on_error: Callable[[str], None],
        on_progress: Callable[[str], None] = lambda step: None,
    ) -> None:
        self._dispatch, self._is_cancelled = dispatch, False
        self._callbacks: dict[str, Callable[[Any], None]] = {
            "result": on_result, "error": on_error, "progress": on_progress
        }  # fmt: skip
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._thread = threading.Thread(target=self._run_task, args=(request,), name="holdshort-training")
        self._thread.start()

    def cancel_task(self) -> None:
        with self._lock:
            self._is_cancelled = True
            if self._process is not None:
                self._process.kill()
        self._thread.join()

    def _run_task(self, request: Mapping[str, object]) -> None:
        try:
            self._post_message(*self._exchange_messages(request))
        except OSError as error:
            self._post_message("error", f"The training program did not run: {error}")

    def _exchange_messages(self, request: Mapping[str, object]) -> tuple[str, Any]:
        """Forward progress, and return the final message after the process has exited."""
        if (command := find_training_command()) is None:
            return "error", "The training program is not installed."
        final_message = None
        with tempfile.TemporaryFile() as error_file:
            with self._lock:
                if self._is_cancelled:
                    return "error", ""
                # Standard input stays open: the task exits when it closes, so it never outlives a killed app.
                self._process = process = subprocess.Popen(
                    [*command, "task", "--supervised"],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=error_file,
                    creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
                )
            assert process.stdin is not None and process.stdout is not None
            with suppress(BrokenPipeError), process:
                process.stdin.write(json.dumps(request).encode() + b"\n")
                process.stdin.flush()
                # Native libraries may print other lines, and a kill may truncate the last one.
                for line in process.stdout:
                    if line.startswith(b'{"') and line.rstrip().endswith(b"}"):
                        kind, value = next(iter(json.loads(line).items()))
                        if kind == "progress":
                            self._post_message(kind, value)
                        else:
                            final_message = kind, value
            error_file.seek(0)
            last_line = error_file.read().decode(errors="replace").strip().rpartition("\n")[2]
        return final_message or ("error", f"The training program stopped with status {process.wait()}. {last_line}")

    def _post_message(self, kind: str, value: Any) -> None:
        self._dispatch(lambda: None if self._is_cancelled else self._callbacks[kind](value))

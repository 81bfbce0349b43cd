"""Base class for the state of a secondary window, such as the set-up or the airport editor."""

from collections.abc import Callable

from holdshort_gui.state.worker import EngineWorker, UiDispatcher


class WindowState:
    """State with its own worker thread, so that its jobs never delay the live board."""

    def __init__(self, dispatch: UiDispatcher) -> None:
        self.dispatch, self.worker = dispatch, EngineWorker(dispatch)
        self.on_change: Callable[[], None] = lambda: None
        """Set by the window, which then displays the current state."""
        self.is_finished = False
        """If True, the window closes itself."""

    @property
    def is_idle(self) -> bool:
        return self.worker.is_idle

    def request_close(self) -> None:
        self.is_finished = True
        self.on_change()

    def close(self) -> None:
        self.on_change = lambda: None
        self.worker.close()

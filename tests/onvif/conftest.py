from console.conftest import console, serve  # noqa: F401
from console.test_browser import browser, page  # noqa: F401

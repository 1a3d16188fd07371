import pytest

from e2e_verification.documents.models.page_steps import Viewport


@pytest.fixture(scope="module")
def small_window():
    """Drawing and picturing a window of the usual size is a third of what a page costs."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("e2e_verification.drivers.browser.tab_pool.USUAL_VIEWPORT", Viewport(width=480, height=320))
        yield

from tests.results.conftest import office, street

__all__ = ["office", "street"]

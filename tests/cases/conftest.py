from tests.results.conftest import street

__all__ = ["street"]

from threadpoolctl import threadpool_info, threadpool_limits

from designpriors._utils.parallel import limit_blas_threads


def get_blas_thread_counts():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_overlapping_fits_keep_one_thread_until_the_last_ends():
    with threadpool_limits(2, "blas"):
        first = limit_blas_threads()
        second = limit_blas_threads()
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert get_blas_thread_counts() == {1}
        second.__exit__(None, None, None)
        assert get_blas_thread_counts() == {2}

"""Runs Apache Beam pipelines on Fresnel: `beam.Pipeline(runner=FresnelRunner())`."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fresnel_beam.result import FresnelResult, JobError
    from fresnel_beam.runner import FresnelRunner
else:
    # A worker imports this package before it knows which copy of Beam it is to use, so nothing here may import Beam.
    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from fresnel_beam import result, runner

        return getattr(runner if name == "FresnelRunner" else result, name)


__all__ = ["FresnelResult", "FresnelRunner", "JobError"]

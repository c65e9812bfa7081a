"""A service that has never started a program starts one: how most break-ins through a server first show."""

from datetime import datetime

import polars as pl

from redshank.detect.detector import AT_MOST_A_LEAD, Finding
from redshank.detect.hosts.detector import ABOUT, HostDetector, process_name, process_phrase
from redshank.detect.hosts.programs import PROFILE, Programs
from redshank.detect.site import Site
from redshank.schema.findings import Evidence, Observation
from redshank.schema.settings import Settings
from redshank.schema.wording import counted

_TOOLS = (
    r"^(a|ba|da|z|k|c|tc)?sh$|^(busybox|nc|ncat|netcat|socat|curl|wget)(\.[a-z]+)?$|^(python|perl|ruby|php)[0-9.]*$"
)
_TOOL_RATIO = 2.0


class Launches(HostDetector):
    name = "launches"

    def __init__(self, settings: Settings, site: Site) -> None:
        super().__init__(settings, site)
        self._programs = Programs(settings.calls)
        self._launchers = pl.DataFrame(schema={"profile": pl.UInt64})

    def examine(self, pane: pl.DataFrame, now: datetime) -> pl.DataFrame | None:
        pane = self._programs.placed(pane).with_row_index("row")
        self._programs.rows = self.bounded(self._programs.rows)
        launches = pane.filter(pl.col("launcher").is_not_null()).select("row", "time", "launcher", *ABOUT)
        launches = launches.with_columns(launches.select("host", program="launcher").select(profile=PROFILE)["profile"])
        firsts = launches.unique("profile", keep="first", maintain_order=True).join(
            self._launchers, on="profile", how="anti", maintain_order="left"
        )
        self._launchers = self.bounded(pl.concat([self._launchers, firsts.select("profile")]))
        # As of the launcher's own last call, so that one that was silent all through this pane is not judged.
        standing = pane.select("row", "profile", "earlier", "is_mature")
        firsts = firsts.join_asof(standing, on="row", by="profile", check_sortedness=False)
        is_tool = pl.col("program").str.contains(_TOOLS).fill_null(False)
        return firsts.filter("is_mature").with_columns(
            start="time",
            end="time",
            example=process_name(),
            is_tool=is_tool,
            ratio=pl.when(is_tool & pl.col("user").is_null()).then(_TOOL_RATIO).otherwise(AT_MOST_A_LEAD),
        )

    def explain(self, finding: Finding) -> Evidence:
        return self.evidence(
            finding,
            action=f"had {finding['launcher']} start {finding['program'] or 'a program'}",
            summary=f"{process_phrase(finding)}: the first program that {finding['launcher']} has started in "
            f"{counted(finding['earlier'], 'call')}",
            techniques=("T1059",) if finding["is_tool"] else (),
            observations=(Observation("programs started", 1, "", 0),),
        )

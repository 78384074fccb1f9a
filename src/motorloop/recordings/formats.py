"""What sets each vendor's table apart. All else about reading them is shared."""

import re
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Format:
    """A kind of file.

    Attributes
    ----------
    signature
        A pattern in the header, or above it, that marks the format.
    renames
        From patterns for the vendor's column names, in bare lower case, to ours.
    labels
        The columns of a format that has no header.
    length, time
        The units that the format implies, for columns that state none.
    rate
        A pattern that captures the rate in Hz above the header.
    own_origins
        Whether each plate reports positions from its own centre.
    """

    name: str
    signature: str = ""
    renames: dict[str, str] = field(default_factory=dict)
    labels: tuple[str, ...] = ()
    length: str | None = None
    time: str | None = None
    rate: str | None = None
    own_origins: bool = False

    def rename(self, name: str) -> str:
        for pattern, ours in self.renames.items():
            if match := re.fullmatch(pattern, name):
                return match.expand(ours)
        return name


TABLE = Format("table")
C3D = Format("C3D")
WFDB = Format("WFDB")
NETFORCE = Format("AMTI NetForce", labels=("Fx", "Fy", "Fz", "Mx", "My", "Mz"), length="m")

_SIGNED = (
    Format(
        "Kistler BioWare",
        signature=r"bioware|abs time",
        renames={r"a([xy])": r"cop\1"},
        rate=r"rate \(hz\):\W+(\d+[.,]?\d*)",
        own_origins=True,
    ),
    Format(
        "OptiTrack Motive",
        signature=r"mocap_?(frame|time)",
        renames={r"c([xyz])": r"cop\1"},
        length="m",
        time="s",
    ),
    Format(
        "OpenSim",
        signature=r"endheader",
        renames={
            r"(.*)groundforce(.*)v([xyz])": r"\1\2f\3",
            r"(.*)groundforce(.*)p([xyz])": r"\1\2cop\3",
        },
        length="m",
        time="s",
    ),
    Format("Wii Balance Board", signature=r"top.?left", renames={"totalweight": "fz"}),
    Format("PDS", signature=r"grfnet_x.*copnet_x", time="s"),
)


def identify(head: str) -> Format:
    """The format of a file that starts with this text."""
    head = head.lower()
    return next((format for format in _SIGNED if re.search(format.signature, head)), TABLE)

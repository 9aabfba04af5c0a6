"""How much more memory this process can take before it is refused or killed."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

# For each version of cgroups: its mount, its limit, its usage, and the cache it can give back.
_V1 = "sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_"
_V2 = "sys/fs/cgroup", "memory.max", "memory.current", ""


def available_memory(root: Path = Path("/")) -> float:
    """Return the bytes left under the tightest limit."""
    return max(min([_system_room(root), *_container_room(root), *_process_room(root)]), 0)


def _system_room(root: Path) -> int:
    """Linux is asked directly: psutil knows no container's limit, and takes 20 ms to load."""
    if available := _figures(root / "proc/meminfo").get("MemAvailable"):
        return available
    import psutil

    return psutil.virtual_memory().available


def _container_room(root: Path) -> Iterator[int]:
    """Every ancestor's limit applies. In a container the mount's top is often the group itself."""
    for line in _text(root / "proc/self/cgroup").splitlines():
        _, controllers, group = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        mount, limit_file, usage_file, prefix = _V1 if controllers else _V2
        path = PurePosixPath(group.lstrip("/"))
        for folder in (root / mount / each for each in (path, *path.parents)):
            limit, usage = (_text(folder / name).strip() for name in (limit_file, usage_file))
            if limit.isdecimal() and usage.isdecimal():
                stat = _figures(folder / "memory.stat")
                cache = sum(stat.get(f"{prefix}{kind}_file", 0) for kind in ("active", "inactive"))
                yield int(limit) - max(int(usage) - cache, 0)


def _process_room(root: Path) -> Iterator[int]:
    if sys.platform == "win32":
        return
    import resource

    used = _figures(root / "proc/self/status")
    for kind, field in ((resource.RLIMIT_AS, "VmSize"), (resource.RLIMIT_DATA, "VmData")):
        limit, _ = resource.getrlimit(kind)
        if limit != resource.RLIM_INFINITY:
            yield limit - used.get(field, 0)


def _figures(path: Path) -> dict[str, int]:
    """Read lines such as "MemAvailable: 12 kB" or "inactive_file 12288", as bytes."""
    lines = re.findall(r"^(\w+):?\s+(\d+)( kB)?$", _text(path), re.MULTILINE)
    return {name: int(number) * (1024 if unit else 1) for name, number, unit in lines}


def _text(path: Path) -> str:
    try:
        return path.read_text(errors="replace")
    except OSError:
        return ""

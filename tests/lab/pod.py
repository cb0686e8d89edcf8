"""Prints a shell script that does what the kubelet would do for a DaemonSet's container."""

import shlex
import sys

import yaml


def main(path: str) -> None:
    with open(path, encoding="utf-8") as file:
        pod = yaml.safe_load(file)["spec"]["template"]["spec"]
    assert pod["hostNetwork"], "the script stays in the host's network namespace"
    sources = {volume["name"]: volume["hostPath"]["path"] for volume in pod["volumes"]}
    container = pod["containers"][0]
    for mount in container["volumeMounts"]:
        paths = [sources[mount["name"]], mount["mountPath"]]
        print(shlex.join(["mkdir", "-p", *paths]))
        print(shlex.join(["mount", "-o", "bind,ro" if mount.get("readOnly") else "bind", *paths]))
    print(shlex.join(["exec", "setpriv", "--bounding-set=-all", *container["command"]]))


main(sys.argv[1])

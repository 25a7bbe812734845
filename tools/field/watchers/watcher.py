"""Watches the ConfigMaps of its namespace with the official client, and starts over after any failure.

With --resume it goes on from the last version that it saw instead, even after a 410.
"""

import os
import sys
import time

from kubernetes import client, config, watch


def main() -> None:
    config.load_incluster_config()
    maps = client.CoreV1Api().list_namespaced_config_map
    position: dict[str, str] = {}
    while True:
        try:
            for event in watch.Watch().stream(maps, os.environ["POD_NAMESPACE"], **position):
                print("saw round", (event["object"].data or {}).get("round"), flush=True)
                if "--resume" in sys.argv:
                    position["resource_version"] = event["object"].metadata.resource_version
        except Exception as error:  # noqa: BLE001
            print("the watch failed:", error, flush=True)
        time.sleep(2)


main()

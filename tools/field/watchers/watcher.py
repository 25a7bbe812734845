"""Watches the ConfigMaps of its namespace with the official client, and starts over after any failure."""

import os
import time

from kubernetes import client, config, watch


def follow(api: client.CoreV1Api, namespace: str) -> None:
    for event in watch.Watch().stream(api.list_namespaced_config_map, namespace):
        print("saw round", (event["object"].data or {}).get("round"), flush=True)


def main() -> None:
    config.load_incluster_config()
    api = client.CoreV1Api()
    while True:
        try:
            follow(api, os.environ["POD_NAMESPACE"])
        except Exception as error:  # noqa: BLE001
            print("the watch failed:", error, flush=True)
        time.sleep(2)


main()

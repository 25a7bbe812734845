// An informer of the official client on the ConfigMaps of its namespace, restarted as that client's example does.
import { CoreV1Api, KubeConfig, makeInformer } from "@kubernetes/client-node";

const namespace = process.env.POD_NAMESPACE ?? "default";
const config = new KubeConfig();
config.loadFromCluster();
const api = config.makeApiClient(CoreV1Api);
const informer = makeInformer(config, `/api/v1/namespaces/${namespace}/configmaps`, () =>
  api.listNamespacedConfigMap({ namespace }),
);

/** @param {import("@kubernetes/client-node").V1ConfigMap} object */
function see(object) {
  console.log(`saw round ${object.data?.round}`);
}

informer.on("add", see);
informer.on("update", see);
informer.on("error", (/** @type {unknown} */ error) => {
  console.log(`the informer failed: ${error}`);
  setTimeout(() => informer.start(), 5000);
});
await informer.start();

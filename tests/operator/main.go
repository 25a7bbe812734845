// An operator as kubebuilder would scaffold it: stock leader election with no release on exit, a cache, a
// reconciler and a validating webhook. It knows nothing of what runs beside it.
package main

import (
	"context"
	"flag"
	"log"
	"os"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
)

var (
	elect         = flag.Bool("leader-elect", true, "Hold a leader election")
	release       = flag.Bool("release", false, "Release the Lease on exit")
	namespace     = flag.String("namespace", "", "Where the Widgets and the Lease are")
	alsoCache     = flag.String("also-cache", "", "Another namespace whose ConfigMaps are cached")
	leaseDuration = flag.Duration("lease-duration", 15*time.Second, "As in client-go")
	renewDeadline = flag.Duration("renew-deadline", 10*time.Second, "As in client-go")
	retryPeriod   = flag.Duration("retry-period", 2*time.Second, "As in client-go")
	recordPath    = flag.String("record", os.DevNull, "A file that gets a line for each reconcile")
	probeAddress  = flag.String("probe-address", "0", "Where /healthz and /readyz are served")
	webhookHost   = flag.String("webhook-host", "127.0.0.1", "Where the webhook is served")
	webhookPort   = flag.Int("webhook-port", 0, "Its port, or 0 for no webhook")
	certificates  = flag.String("certificates", "", "A directory with its serving.crt and serving.key")
)

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// An index makes the manager fill that cache as it starts, whether it leads or not.
func index(ctx context.Context, manager ctrl.Manager, object client.Object) {
	must(manager.GetFieldIndexer().IndexField(ctx, object, "owner", func(o client.Object) []string {
		if owner := metav1.GetControllerOf(o); owner != nil {
			return []string{owner.Name}
		}
		return nil
	}))
}

func main() {
	flag.Parse()
	ctrl.SetLogger(zap.New())
	ctx := ctrl.SetupSignalHandler()
	scheme.Scheme.AddKnownTypes(groupVersion, &Widget{}, &WidgetList{})
	metav1.AddToGroupVersion(scheme.Scheme, groupVersion)

	record, err := os.OpenFile(*recordPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	must(err)
	worker := &reconciler{record: record, replica: os.Getenv("POD_NAME")}
	config := ctrl.GetConfigOrDie()
	if *standIn != "" {
		runStandIn(ctx, config, worker)
		return
	}
	startOtherLeases(ctx, config)
	if *bare {
		runBare(ctx, config, worker)
		return
	}

	configMaps := map[string]cache.Config{*namespace: {}}
	if *alsoCache != "" {
		configMaps[*alsoCache] = cache.Config{}
	}
	caches := cache.Options{
		DefaultNamespaces: map[string]cache.Config{*namespace: {}},
		ByObject:          map[client.Object]cache.ByObject{&corev1.ConfigMap{}: {Namespaces: configMaps}},
	}

	manager, err := ctrl.NewManager(config, ctrl.Options{
		LeaderElection:                *elect,
		LeaderElectionID:              "controller",
		LeaderElectionNamespace:       *namespace,
		LeaderElectionLabels:          map[string]string{"app": "widgets"},
		LeaderElectionReleaseOnCancel: *release,
		LeaseDuration:                 leaseDuration,
		RenewDeadline:                 renewDeadline,
		RetryPeriod:                   retryPeriod,
		Cache:                         caches,
		Metrics:                       server.Options{BindAddress: "0"},
		HealthProbeBindAddress:        *probeAddress,
		WebhookServer: webhook.NewServer(webhook.Options{
			Host: *webhookHost, Port: *webhookPort, CertDir: *certificates, CertName: "serving.crt", KeyName: "serving.key",
		}),
	})
	must(err)
	must(manager.AddHealthzCheck("ping", healthz.Ping))
	must(manager.AddReadyzCheck("ping", healthz.Ping))
	index(ctx, manager, &Widget{})
	index(ctx, manager, &corev1.ConfigMap{})

	worker.client = manager.GetClient()
	must(ctrl.NewControllerManagedBy(manager).
		For(&Widget{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Owns(&corev1.ConfigMap{}).
		Complete(worker))
	if *webhookPort != 0 {
		must(ctrl.NewWebhookManagedBy(manager, &Widget{}).WithValidator(validator{}).Complete())
	}
	go keepWriting(ctx, config, manager.Elected())
	must(manager.Start(ctx))
}

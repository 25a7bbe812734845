package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"time"

	coordination "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// Other uses of a Lease, on client-go itself.
var (
	bare      = flag.Bool("bare", false, "Run no manager, but an elector with a plain User-Agent")
	survives  = flag.Bool("survives-loss", false, "With -bare, campaign again after a loss, as a gateway does")
	shards    = flag.Int("shards", 0, "How many more elections to hold, on the Leases shard-N")
	heartbeat = flag.Bool("heartbeat", false, "Also renew a Lease that has the pod's name")
)

func newLock(config *rest.Config, name string) resourcelock.Interface {
	holder := resourcelock.ResourceLockConfig{Identity: fmt.Sprintf("%s_%d", os.Getenv("POD_NAME"), os.Getpid())}
	if *bare {
		return &resourcelock.LeaseLock{
			LeaseMeta:  metav1.ObjectMeta{Namespace: *namespace, Name: name},
			Client:     kubernetes.NewForConfigOrDie(config).CoordinationV1(),
			LockConfig: holder,
		}
	}
	lock, err := resourcelock.NewFromKubeconfig(resourcelock.LeasesResourceLock, *namespace, name, holder, config, *renewDeadline)
	must(err)
	return lock
}

func campaign(ctx context.Context, lock resourcelock.Interface, lead func(context.Context)) {
	for {
		leaderelection.RunOrDie(ctx, leaderelection.LeaderElectionConfig{
			Lock:          lock,
			LeaseDuration: *leaseDuration,
			RenewDeadline: *renewDeadline,
			RetryPeriod:   *retryPeriod,
			Callbacks:     leaderelection.LeaderCallbacks{OnStartedLeading: lead, OnStoppedLeading: func() {}},
		})
		if ctx.Err() != nil {
			return
		}
		if !*survives {
			log.Fatal("leader election lost")
		}
	}
}

func beat(ctx context.Context, config *rest.Config) {
	leases := kubernetes.NewForConfigOrDie(config).CoordinationV1().Leases(*namespace)
	name, seconds := os.Getenv("POD_NAME"), int32(*leaseDuration/time.Second)
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		spec := coordination.LeaseSpec{
			HolderIdentity: &name, LeaseDurationSeconds: &seconds, RenewTime: &metav1.MicroTime{Time: time.Now()},
		}
		lease, err := leases.Get(ctx, name, metav1.GetOptions{})
		if errors.IsNotFound(err) {
			_, err = leases.Create(ctx, &coordination.Lease{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: spec}, metav1.CreateOptions{})
		} else if err == nil {
			lease.Spec = spec
			_, err = leases.Update(ctx, lease, metav1.UpdateOptions{})
		}
		if err != nil {
			log.Print(err)
		}
	}, *retryPeriod)
}

func startOtherLeases(ctx context.Context, config *rest.Config) {
	for shard := range *shards {
		go campaign(ctx, newLock(config, fmt.Sprintf("shard-%d", shard)), func(context.Context) {})
	}
	if *heartbeat {
		go beat(ctx, config)
	}
}

// runBare only notes that it works, for as long as it leads.
func runBare(ctx context.Context, config *rest.Config, worker *reconciler) {
	campaign(ctx, newLock(config, "controller"), func(ctx context.Context) {
		must(worker.note("start"))
		wait.UntilWithContext(ctx, func(context.Context) { must(worker.note("work")) }, busyInterval)
	})
}

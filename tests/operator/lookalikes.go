package main

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
)

// Healthy programs that come close to looking useless.

// It survives a lost election and starts its component again, stops informers on purpose, watches a resource
// that comes and goes, and works slowly through a backlog.
func (p program) healthy(ctx context.Context) {
	go p.informer(schema.GroupVersionResource{Group: "test.example.com", Version: "v1", Resource: "gadgets"}).RunWithContext(ctx)
	go wait.UntilWithContext(ctx, func(ctx context.Context) {
		job, stop := context.WithTimeout(ctx, wait.Jitter(3*time.Second, 2))
		defer stop()
		p.informer(corev1.SchemeGroupVersion.WithResource("secrets")).RunWithContext(job)
	}, 20*time.Second)
	go p.runQueue(ctx, func(workqueue.TypedInterface[int]) { time.Sleep(4 * time.Second) })
	campaign(ctx, newLock(p.config, "healthy"), func(ctx context.Context) {
		p.informer(corev1.SchemeGroupVersion.WithResource("configmaps")).RunWithContext(ctx)
	})
}

// It stops a controller in the middle of an item, as Crossplane does, which freezes the queue's gauges.
func (p program) stoppedQueue(ctx context.Context) {
	go p.informer(corev1.SchemeGroupVersion.WithResource("configmaps")).RunWithContext(ctx)
	p.runQueue(ctx, func(queue workqueue.TypedInterface[int]) {
		time.Sleep(time.Second)
		queue.ShutDown()
		select {}
	})
}

// It forgets to close a watch.
func (p program) leaky(ctx context.Context) {
	_, err := p.client.CoreV1().ConfigMaps(*namespace).Watch(ctx, metav1.ListOptions{ResourceVersion: "0"})
	must(err)
	must(p.worker.note("start"))
}

// On SIGUSR1 it stops its informer and its elector, with no release, and starts others under a new name.
func (p program) rebuilder(ctx context.Context) {
	reload := make(chan os.Signal, 1)
	signal.Notify(reload, syscall.SIGUSR1)
	for {
		manager, stop := context.WithCancel(ctx)
		go p.informer(corev1.SchemeGroupVersion.WithResource("configmaps")).RunWithContext(manager)
		go campaign(manager, newLock(p.config, "rebuilt"), func(context.Context) {})
		<-reload
		stop()
		must(os.Setenv("POD_NAME", os.Getenv("POD_NAME")+"x"))
	}
}

// Every replica serves the names of the ConfigMaps that its informer knows.
func (p program) mirror(ctx context.Context) {
	source := cache.NewListWatchFromClient(p.client.CoreV1().RESTClient(), "configmaps", *namespace, fields.Everything())
	informer := cache.NewSharedIndexInformer(source, &corev1.ConfigMap{}, 0, nil)
	go informer.RunWithContext(ctx)
	cache.WaitForCacheSync(ctx.Done(), informer.HasSynced)
	if *elect {
		go campaign(ctx, newLock(p.config, "controller"), p.work)
	}
	must(http.ListenAndServe(*serve, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		names := strings.Join(slices.Sorted(slices.Values(informer.GetStore().ListKeys())), " ")
		fmt.Fprint(w, strings.ReplaceAll(names, *namespace+"/", ""))
	})))
}

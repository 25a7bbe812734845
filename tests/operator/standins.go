package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"net/http"
	"os"
	"sync"

	corev1 "k8s.io/api/core/v1"
	discovery "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

// Controllers that stay up and become useless, as public reports describe.
var (
	standIn   = flag.String("stand-in", "", "Run no manager, but one of the stand-ins")
	serve     = flag.String("serve", "127.0.0.1:0", "Where a stand-in serves its routes or its metrics")
	tokenFile = flag.String("token-file", "", "What the stand-in old-token reads, once")
)

type program struct {
	config *rest.Config
	client kubernetes.Interface
	worker *reconciler
}

func runStandIn(ctx context.Context, config *rest.Config, worker *reconciler) {
	run, known := map[string]func(program, context.Context){
		"gateway":       program.gateway,
		"component":     program.component,
		"quitter":       program.quitter,
		"deaf":          program.deaf,
		"old-token":     program.oldToken,
		"hung-worker":   program.hungWorker,
		"healthy":       program.healthy,
		"mirror":        program.mirror,
		"leaky":         program.leaky,
		"rebuilder":     program.rebuilder,
		"look-once":     program.lookOnce,
		"stopped-queue": program.stoppedQueue,
	}[*standIn]
	if !known {
		log.Fatalf("there is no stand-in %q", *standIn)
	}
	go run(program{config, kubernetes.NewForConfigOrDie(config), worker}, ctx)
	<-ctx.Done()
}

func (p program) informer(resource schema.GroupVersionResource) cache.SharedIndexInformer {
	return dynamicinformer.NewFilteredDynamicInformer(dynamic.NewForConfigOrDie(p.config), resource, *namespace, 0, nil, nil).Informer()
}

func (p program) work(ctx context.Context) {
	must(p.worker.note("start"))
	wait.UntilWithContext(ctx, func(context.Context) { must(p.worker.note("work")) }, busyInterval)
}

// Every replica serves how many EndpointSlices it knows of. Its informer never gets over the end of a watch.
func (p program) gateway(ctx context.Context) {
	slices := p.client.DiscoveryV1().EndpointSlices(*namespace)
	var informer cache.SharedIndexInformer
	watched := false
	hangIfWatched := func() {
		if watched && informer.HasSynced() {
			select {}
		}
	}
	informer = cache.NewSharedIndexInformer(&cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			hangIfWatched()
			watched = false
			return slices.List(ctx, options)
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			hangIfWatched()
			watched = true
			return slices.Watch(ctx, options)
		},
	}, &discovery.EndpointSlice{}, 0, nil)
	go informer.RunWithContext(ctx)
	cache.WaitForCacheSync(ctx.Done(), informer.HasSynced)

	if *elect {
		go campaign(ctx, newLock(p.config, "controller"), func(context.Context) {})
	}
	must(http.ListenAndServe(*serve, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, len(informer.GetStore().ListKeys()))
	})))
}

// The leader runs a component, which stops with the term and cannot be started a second time.
func (p program) component(ctx context.Context) {
	var once sync.Once
	campaign(ctx, newLock(p.config, "controller"), func(ctx context.Context) {
		once.Do(func() {
			informer := p.informer(corev1.SchemeGroupVersion.WithResource("configmaps"))
			go informer.RunWithContext(ctx)
			cache.WaitForCacheSync(ctx.Done(), informer.HasSynced)
			p.work(ctx)
		})
	})
}

// It neither exits nor campaigns again when it loses.
func (p program) quitter(ctx context.Context) {
	campaigning, stop := context.WithCancel(ctx)
	defer stop()
	lock := newLock(p.config, "controller")
	campaign(campaigning, lock, func(ctx context.Context) {
		p.work(ctx)
		stop()
	})
}

// It opens a watch as an informer does, and never reads it.
func (p program) deaf(ctx context.Context) {
	seconds := int64(431)
	maps := p.client.CoreV1().ConfigMaps(*namespace)
	list, err := maps.List(ctx, metav1.ListOptions{})
	must(err)
	_, err = maps.Watch(ctx, metav1.ListOptions{
		ResourceVersion: list.ResourceVersion, AllowWatchBookmarks: true, TimeoutSeconds: &seconds,
	})
	must(err)
	must(p.worker.note("start"))
	if *elect {
		go campaign(ctx, newLock(p.config, "controller"), func(context.Context) {})
	}
	must(http.ListenAndServe(*serve, nil))
}

// It looks once for an optional API.
func (p program) lookOnce(ctx context.Context) {
	for version := range 3 {
		_, err := p.client.Discovery().ServerResourcesForGroupVersion(fmt.Sprintf("%s.example.com/v%d", *namespace, version+1))
		log.Printf("the optional API is there: %t", err == nil)
	}
	campaign(ctx, newLock(p.config, "controller"), p.work)
}

// It reads its token once.
func (p program) oldToken(ctx context.Context) {
	token, err := os.ReadFile(*tokenFile)
	must(err)
	p.config.BearerToken = string(token)
	maps := kubernetes.NewForConfigOrDie(p.config).CoreV1().ConfigMaps(*namespace)
	go wait.UntilWithContext(ctx, func(ctx context.Context) {
		if _, err := maps.List(ctx, metav1.ListOptions{}); err != nil {
			log.Print(err)
		}
	}, 3*busyInterval)
	if *elect {
		campaign(ctx, newLock(p.config, "controller"), p.work)
	} else {
		p.work(ctx)
	}
}

// One worker, for a queue that always has items waiting.
func (p program) runQueue(ctx context.Context, handle func(workqueue.TypedInterface[int])) {
	metrics, err := server.NewServer(server.Options{BindAddress: *serve}, p.config, nil)
	must(err)
	go func() { must(metrics.Start(ctx)) }()
	queue := workqueue.NewTypedWithConfig(workqueue.TypedQueueConfig[int]{Name: "widgets"})
	for item := range 100 {
		queue.Add(item)
	}
	for {
		item, _ := queue.Get()
		handle(queue)
		queue.Done(item)
		queue.Add(item)
	}
}

func (p program) hungWorker(ctx context.Context) {
	p.runQueue(ctx, func(workqueue.TypedInterface[int]) { select {} })
}

package main

import (
	"context"
	"flag"
	"log"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

var (
	writers   = flag.Int("writers", 0, "How many workers create ConfigMaps without a rest, once it leads")
	writerGap = flag.Duration("writer-gap", 0, "The time between the starts of two of them")
)

// keepWriting logs the result of each write.
func keepWriting(ctx context.Context, config *rest.Config, elected <-chan struct{}) {
	maps := kubernetes.NewForConfigOrDie(config).CoreV1().ConfigMaps(*namespace)
	<-elected
	for range *writers {
		time.Sleep(*writerGap)
		go func() {
			for ctx.Err() == nil {
				slow := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{GenerateName: "slow-", Labels: map[string]string{"slow": "true"}}}
				if _, err := maps.Create(ctx, slow, metav1.CreateOptions{}); err != nil {
					log.Print("a write has failed: ", err)
					time.Sleep(time.Second)
				} else {
					log.Print("a write is made")
				}
			}
		}()
	}
}

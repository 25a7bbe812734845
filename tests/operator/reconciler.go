package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

const busyInterval = 100 * time.Millisecond

type reconciler struct {
	client  client.Client
	record  *os.File
	replica string
	started bool
}

func sinceBoot() int64 {
	var now unix.Timespec
	if err := unix.ClockGettime(unix.CLOCK_BOOTTIME, &now); err != nil {
		panic(err)
	}
	return now.Nano()
}

// note appends a line in the format of tests/support/record.h.
func (r *reconciler) note(event string) error {
	_, err := fmt.Fprintf(r.record, "%d %s %d %[3]d %s - - -\n", sinceBoot(), event, os.Getpid(), r.replica)
	return err
}

func (r *reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	event := "work"
	if !r.started {
		event, r.started = "start", true
	}
	if err := r.note(event); err != nil {
		return ctrl.Result{}, err
	}

	var widget Widget
	if err := r.client.Get(ctx, request.NamespacedName, &widget); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	// With no resourceVersion, so that nothing but the election keeps a former leader's write out.
	status := fmt.Appendf(nil, `{"status":{"size":%d,"by":"%s/%d","at":%d}}`,
		widget.Spec.Size, r.replica, os.Getpid(), sinceBoot())
	if err := r.client.Status().Patch(ctx, &widget, client.RawPatch(types.MergePatchType, status)); err != nil {
		ctrl.LoggerFrom(ctx).Error(err, "cannot write the status")
		return ctrl.Result{RequeueAfter: busyInterval}, nil
	}
	if widget.Spec.Busy {
		return ctrl.Result{RequeueAfter: busyInterval}, nil
	}
	return ctrl.Result{}, nil
}

type validator struct{}

func (validator) ValidateCreate(_ context.Context, widget *Widget) (admission.Warnings, error) {
	if widget.Spec.Size < 0 {
		return nil, errors.New("a Widget's size cannot be negative")
	}
	return nil, nil
}

func (v validator) ValidateUpdate(ctx context.Context, _, widget *Widget) (admission.Warnings, error) {
	return v.ValidateCreate(ctx, widget)
}

func (validator) ValidateDelete(context.Context, *Widget) (admission.Warnings, error) {
	return nil, nil
}

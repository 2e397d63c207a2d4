package slurm

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gemmbatch/gemmbatch/pipeline/state"
)

// ticket is all that it takes to find a submission, from any account and shell.
// It is written NAME/USER, with @CLUSTER after that once the cluster is known.
type ticket struct{ name, user, cluster string }

func parseTicket(text string) (t ticket) {
	text, t.cluster, _ = strings.Cut(text, "@")
	t.name, t.user, _ = strings.Cut(text, "/")
	return t
}

func (t ticket) String() string { return strings.TrimSuffix(t.name+"/"+t.user+"@"+t.cluster, "@") }

func thisUser() string { return strconv.Itoa(os.Geteuid()) }

// command is a call of one of Slurm's programs that concerns the submission's jobs.
func (t ticket) command(words ...string) []string {
	return slices.Concat(words, onCluster(t.cluster), []string{"--name=" + t.name})
}

func onCluster(cluster string) []string {
	if cluster == "" {
		return nil
	}
	return []string{"--clusters=" + cluster}
}

// listed reports whether this user sees any job of the submission in the queue.
func (t ticket) listed(ctx context.Context) (bool, error) {
	const mark = "job=" // squeue may print a heading for the cluster too
	listed, err := call(ctx, t.command("squeue", "--all", "--noheader", "--format="+mark+"%i")...)
	return strings.Contains(listed, mark), err
}

// Remembering is Alive for a process that may ask about thousands of outputs. It takes an
// answer to hold for a while.
func Remembering() func(ctx context.Context, ticket string) (bool, error) {
	const lasts = 2 * time.Second
	var (
		last  string
		until time.Time
		alive bool
		err   error
	)
	return func(ctx context.Context, ticket string) (bool, error) {
		if ticket != last || time.Now().After(until) {
			alive, err = Alive(ctx, ticket)
			last, until = ticket, time.Now().Add(lasts)
		}
		return alive, err
	}
}

// Alive reports whether any job of a submission is queued or running. If Slurm
// keeps that from this user, the error wraps state.ErrBusy.
func Alive(ctx context.Context, text string) (bool, error) {
	t := parseTicket(text)
	// Naming a cluster takes Slurm's database, which a lone cluster may not have.
	if local, _ := readConfig(ctx, ""); t.cluster == local.value("ClusterName") {
		t.cluster = ""
	}
	listed, err := t.listed(ctx)
	if listed || err != nil || t.user == "" || t.user == thisUser() || os.Geteuid() == 0 {
		return listed, err
	}
	config, err := readConfig(ctx, t.cluster)
	if err == nil && slices.Contains(config.list("PrivateData"), "jobs") {
		err = fmt.Errorf("Slurm hides the jobs of user %s, so it counts as %w", t.user, state.ErrBusy) //nolint:staticcheck // a name
	}
	return false, err
}

package state

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
)

// A submission is work that goes on, on other machines, after the process that
// asked for it has released its claim. It holds the outputs by a ticket: a line of
// text, such as a scheduler's job numbers, that Request.Alive can look up.

const (
	ticketPrefix = "gemmbatch submission "
	maxTicket    = 64 << 10
)

// Submit leaves the outputs claimed after Release. Lock then finds them busy for as
// long as the ticket is alive, unless the request bears it. Publishing ends that.
func (c *Claim) Submit(ticket string) error {
	for _, l := range c.outputs {
		if err := l.writeTicket(ticket, c.fault); err != nil {
			return failed("keeping records in", l.folder.path, err)
		}
	}
	return nil
}

// Withdraw ends the hold of a submission. Its workspace stays.
func (c *Claim) Withdraw() {
	for _, l := range c.outputs {
		_ = os.RemoveAll(l.path(kindSubmitted)) // a dead ticket that stays holds nothing
	}
}

// Workspace makes and returns a private folder on the first output's file system.
// It keeps what submissions put there until the outputs are published.
func (c *Claim) Workspace() (string, error) {
	head := c.head()
	path := head.path(kindWorkspace)
	if info, err := lstat(path); err == nil && info.IsDir() {
		return path, nil
	}
	_ = os.Remove(path) // if rubbish stays in its place, Mkdir says so
	return path, failed("keeping records in", head.folder.path, head.folder.inPrivate(func() error { return os.Mkdir(path, 0o700) }))
}

func (l *ledger) writeTicket(ticket string, fault Fault) error {
	path := l.path(kindSubmitted)
	if err := os.RemoveAll(path); err != nil {
		return err
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer f.Close()
	if l.folder.sharesFiles() {
		_ = f.Chmod(0o644) // not every file system has modes
	}
	if _, err := f.WriteString(ticketPrefix + ticket + "\n"); err != nil {
		return err
	}
	return fault.sync(f)
}

// readTicket is empty if the ledger has no ticket, or a damaged one.
func (l *ledger) readTicket() (string, error) {
	f, _, err := openRegular(l.path(kindSubmitted), os.O_RDONLY)
	if errors.Is(err, fs.ErrPermission) {
		return "", err
	} else if err != nil {
		return "", nil
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(f, maxTicket))
	line, whole := strings.CutSuffix(string(text), "\n")
	if ticket, ok := strings.CutPrefix(line, ticketPrefix); ok && whole {
		return ticket, err
	}
	return "", err
}

// checkSubmissions fails if another live submission holds an output, and forgets
// dead ones.
func (c *Claim) checkSubmissions(ctx context.Context, req Request) error {
	dead := map[string]bool{}
	for _, l := range c.outputs {
		ticket, err := l.readTicket()
		if err != nil {
			return failed("reading the submission that holds", l.target, err)
		}
		if ticket == "" || req.Ticket != "" && strings.HasPrefix(ticket, req.Ticket) {
			continue
		}
		if req.Alive != nil && !dead[ticket] {
			alive, err := req.Alive(ctx, ticket)
			if err != nil {
				return fmt.Errorf("%s may be in use by submission %s: %w; if that has ended, delete %s", l.target, ticket, err, l.path(kindSubmitted))
			}
			if alive {
				return fmt.Errorf("%s is %w by submission %s", l.target, ErrBusy, ticket)
			}
		}
		dead[ticket] = true
		_ = os.Remove(l.path(kindSubmitted)) // another user's may have to stay
	}
	return nil
}

// WorkspacePath is where Claim.Workspace would be, with outputs as for Request.
func WorkspacePath(outputs []string) string {
	return newClaim(Request{Outputs: outputs}).head().path(kindWorkspace)
}

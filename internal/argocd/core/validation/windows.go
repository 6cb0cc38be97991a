package validation

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // Time zones must also resolve on a machine without tzdata.

	"github.com/robfig/cron/v3"
)

// Window is a recurring period in which syncs are allowed or denied.
type Window struct {
	Kind         string   `json:"kind"`
	Schedule     string   `json:"schedule"`
	Duration     string   `json:"duration"`
	TimeZone     string   `json:"timeZone"`
	Applications []string `json:"applications"`
	Clusters     []string `json:"clusters"`
	Namespaces   []string `json:"namespaces"`
	MatchAll     bool     `json:"andOperator"`
	ManualSync   bool     `json:"manualSync"`
	Description  string   `json:"description"`
}

const (
	allow = "allow"
	deny  = "deny"

	maxWindowDescription = 255
)

func (w Window) String() string {
	return fmt.Sprintf("%s window %q for %s", w.Kind, w.Schedule, w.Duration)
}

// CheckSyncWindows returns an error if the windows of p block a manual sync of app at the time now
// (CanSync in pkg/apis/application/v1alpha1/types.go).
func (p Project) CheckSyncWindows(app Application, now time.Time) error {
	var activeDeny, inactiveAllow []Window
	hasActiveAllow := false
	for _, w := range p.Spec.Windows {
		if !w.appliesTo(app) {
			continue
		}
		isActive, err := w.isActive(now)
		switch {
		case err != nil:
			return fmt.Errorf("project %q has an invalid sync window: %w", p.Metadata.Name, err)
		case w.Kind == deny && isActive:
			activeDeny = append(activeDeny, w)
		case w.Kind == allow && isActive:
			hasActiveAllow = true
		case w.Kind == allow:
			inactiveAllow = append(inactiveAllow, w)
		}
	}
	// Active deny windows take precedence. Without any, one active allow window is sufficient.
	blocking, state := activeDeny, "active"
	if len(activeDeny) == 0 && !hasActiveAllow {
		blocking, state = inactiveAllow, "not active"
	}
	if i := slices.IndexFunc(blocking, func(w Window) bool { return !w.ManualSync }); i >= 0 {
		return fmt.Errorf("blocked by sync window: in project %q the %s is %s; wait, or set manual_sync = true in the window", p.Metadata.Name, blocking[i], state)
	}
	return nil
}

func (w Window) appliesTo(app Application) bool {
	destination := app.Spec.Destination
	var results []bool
	matchAny := func(patterns []string, values ...string) {
		if len(patterns) > 0 {
			results = append(results, slices.ContainsFunc(patterns, func(pattern string) bool {
				return slices.ContainsFunc(values, func(value string) bool { return matchesGlob(pattern, value) })
			}))
		}
	}
	matchAny(w.Applications, app.Metadata.Name)
	matchAny(w.Clusters, slices.DeleteFunc([]string{destination.Name, destination.Server}, func(s string) bool { return s == "" })...)
	matchAny(w.Namespaces, destination.Namespace)
	if w.MatchAll && slices.Contains(results, false) {
		return false
	}
	return slices.Contains(results, true)
}

func (w Window) isActive(now time.Time) (bool, error) {
	schedule, duration, err := w.parse()
	if err != nil {
		return false, err
	}
	// Argo CD evaluates the schedule in UTC shifted by the zone's current offset, and treats an unknown
	// zone as UTC (InlineSyncWindow.active in the same file).
	localTime := now.UTC()
	if zone, err := time.LoadLocation(w.TimeZone); err == nil {
		_, offset := now.In(zone).Zone()
		localTime = localTime.Add(time.Duration(offset) * time.Second)
	}
	return schedule.Next(localTime.Add(-duration)).Before(localTime), nil
}

// ParseSchedule parses the schedule of a window. The caller prefixes an error with the attribute name.
func ParseSchedule(text string) (cron.Schedule, error) {
	const form = `must have five fields of cron, such as "0 22 * * *"`
	// The parser panics on a zone prefix that no space follows.
	if !strings.Contains(text, " ") {
		return nil, errors.New(form)
	}
	schedule, err := cron.NewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow).Parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", form, err)
	}
	return schedule, nil
}

func (w Window) parse() (cron.Schedule, time.Duration, error) {
	schedule, err := ParseSchedule(w.Schedule)
	if err != nil {
		return nil, 0, fmt.Errorf("schedule %q %w", w.Schedule, err)
	}
	duration, err := time.ParseDuration(w.Duration)
	if err != nil {
		return nil, 0, fmt.Errorf("duration: %w", err)
	}
	return schedule, duration, nil
}

func (w Window) validate() error {
	if w.Kind != allow && w.Kind != deny {
		return fmt.Errorf(`kind must be "allow" or "deny", got %q`, w.Kind)
	}
	if len(w.Applications)+len(w.Clusters)+len(w.Namespaces) == 0 {
		return errors.New("at least one of applications, clusters and namespaces must be set")
	}
	if len(w.Description) > maxWindowDescription {
		return fmt.Errorf("description must be at most %d bytes, got %d", maxWindowDescription, len(w.Description))
	}
	if _, err := time.LoadLocation(w.TimeZone); err != nil {
		return err
	}
	_, _, err := w.parse()
	return err
}

package server

import (
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/icad-project/icad/internal/jobs"
	"github.com/icad-project/icad/internal/store"
)

// repeatEventAfter keeps proxies from closing the stream of a job that has nothing new to say.
const repeatEventAfter = 15 * time.Second

func (s *server) followJob(w http.ResponseWriter, r *http.Request, in *ByID) error {
	var (
		status   store.Status
		progress store.Progress
		sentAt   time.Time
	)
	return s.Service.Follow(r.Context(), callOf(r.Context()).actor, in.ID, func(job *jobs.Job) error {
		if job.Status == status && job.Progress == progress && time.Since(sentAt) < repeatEventAfter {
			return nil
		}
		status, progress, sentAt = job.Status, job.Progress, time.Now()
		return sendEvent(w, job)
	})
}

func sendEvent(w http.ResponseWriter, job *jobs.Job) error {
	name := "progress"
	if job.Status.Ended() {
		name = string(job.Status)
	}
	data, err := json.Marshal(showJob(job))
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", eventsType)
	w.Header().Set("X-Accel-Buffering", "no") // Or nginx holds the events back.
	if _, err := fmt.Fprintf(w, "event: %s\ndata: %s\n\n", name, data); err != nil {
		return err
	}
	return http.NewResponseController(w).Flush()
}

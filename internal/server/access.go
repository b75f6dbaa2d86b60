package server

import (
	"cmp"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/icad-project/icad/internal/fault"
	"github.com/icad-project/icad/internal/store"
)

// localOwner owns what is stored without tokens. A token made for that name takes it over.
const localOwner = "local"

var crossOrigin = http.NewCrossOriginProtection()

// refuseOtherSites keeps web pages away from a server that has no tokens. A page can
// write to loopback from its own origin, or read from it by pointing its own name there.
func (s *server) refuseOtherSites(next http.Handler) http.Handler {
	if s.Tokens != nil {
		return next
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case !isLoopback((&url.URL{Host: r.Host}).Hostname()):
			refuse(w, r, fault.Newf(forbidden, "without tokens icad answers only to localhost, 127.0.0.1 or [::1]; use one of those names, or start it with --tokens-file"))
		case crossOrigin.Check(r) != nil:
			refuse(w, r, fault.Newf(forbidden, "without tokens icad refuses writes that come from another site's page"))
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || (err == nil && address.IsLoopback())
}

// authenticate finds out whom the request is from.
func (s *server) authenticate(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		actor, err := s.identify(r)
		if err != nil {
			refuse(w, r, err)
			return
		}
		actor.Quota = cmp.Or(actor.Quota, s.Quota)
		callOf(r.Context()).actor = actor
		w.Header().Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	})
}

func (s *server) identify(r *http.Request) (store.Actor, error) {
	if s.Tokens == nil {
		return store.Actor{Owner: localOwner}, nil
	}
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return store.Actor{}, fault.Newf(fault.Unauthorized, "this server needs a token; send the header Authorization: Bearer TOKEN")
	}
	actor, ok := s.Tokens.Lookup(strings.TrimSpace(token))
	if !ok {
		return actor, fault.Newf(fault.Unauthorized, "this token is unknown or has been revoked; ask the operator for another")
	}
	return actor, nil
}

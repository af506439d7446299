package dashboard

import (
	"io/fs"
	"net/http"
	"strings"

	"evenkeel.dev/evenkeel/internal/dashboard/signin"
)

// requireSession passes on only the requests of signed-in users. It answers for sign-in and for the page's
// files itself, so that a route that is added later needs a session without anybody having to think of it.
func (g guard) requireSession(next http.Handler) http.Handler {
	if g.signIn == nil {
		return withoutSignIn(next)
	}
	signInRoutes := g.signIn.Routes()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case strings.HasPrefix(r.URL.Path, signin.Root):
			signInRoutes.ServeHTTP(w, r)
		case reads(r) && isPageFile(r.URL.Path):
			servePage(w, r)
		default:
			ctx, release, admitted := g.signIn.Admit(r)
			if !admitted {
				writeError(w, failf(http.StatusUnauthorized, "you are not signed in, or your session has ended"))
				return
			}
			defer release()
			next.ServeHTTP(w, r.WithContext(ctx))
		}
	})
}

// withoutSignIn tells the page, which always asks who is signed in, that there is no such thing here.
func withoutSignIn(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if reads(r) && r.URL.Path == signin.SessionPath {
			writeJSON(w, http.StatusOK, signin.State{})
			return
		}
		next.ServeHTTP(w, r)
	})
}

func isPageFile(path string) bool {
	_, err := fs.Stat(page, "page"+path)
	return path == "/" || err == nil
}

// checkPublicOrigin takes the place of checkLocalOrigin where users sign in. A browser sends its cookie
// whichever page asks it to, so a change must prove that it comes from the dashboard's own.
func (g guard) checkPublicOrigin(r *http.Request) error {
	public := g.signIn.Origin()
	if host := hostname(r.Host); host != public.Hostname() {
		return failf(http.StatusForbidden, "the dashboard does not answer to the name %q; open it at %s, and have any proxy pass on the Host header", host, &public)
	}
	origins := r.Header.Values("Origin")
	for _, origin := range origins {
		if origin != public.String() {
			return failf(http.StatusForbidden, "the dashboard takes no requests from pages of %q; open it at %s", origin, &public)
		}
	}
	if len(origins) == 0 && !reads(r) {
		return failf(http.StatusForbidden, "the dashboard takes a change only with the header Origin: %s", &public)
	}
	return nil
}

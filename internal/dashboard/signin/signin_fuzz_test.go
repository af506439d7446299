package signin

import (
	"encoding/base64"
	"encoding/json"
	"net/textproto"
	"slices"
	"strings"
	"testing"
	"time"
)

func FuzzUnseal(f *testing.F) {
	s, err := newSealer()
	if err != nil {
		f.Fatal(err)
	}
	f.Add([]byte("/shop/web?a&b"), "", uint(0))
	f.Add([]byte{0xff}, "AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA", uint(100))
	f.Fuzz(func(t *testing.T, to []byte, unsealed string, bit uint) {
		cookie := seal(s, "signin", attempt{To: to}, time.Hour)
		if got, ok := unseal[attempt](s, "signin", cookie); !ok || !slices.Equal(got.To, to) {
			t.Errorf("sealed %q, and got %q, %t", to, got.To, ok)
		}
		if _, ok := unseal[attempt](s, "other", cookie); ok {
			t.Error("the cookie serves another purpose")
		}
		damaged, _ := base64.RawURLEncoding.DecodeString(cookie)
		damaged[bit/8%uint(len(damaged))] ^= 1 << (bit % 8)
		for _, text := range []string{unsealed, cookie[:bit%uint(len(cookie))], base64.RawURLEncoding.EncodeToString(damaged)} {
			if _, ok := unseal[attempt](s, "signin", text); ok {
				t.Errorf("%q is accepted, though it was not sealed", text)
			}
		}
	})
}

func FuzzClaims(f *testing.F) {
	f.Add(`{"email":"ann@shop.test","email_verified":true,"groups":["dev","ops","dev",""]}`)
	f.Add(`{"email":"ann@shop.test","groups":" system:masters"}`)
	f.Add(`{"email":"system:admin","_claim_names":{"groups":"src1"}}`)
	options := Options{UsernameClaim: "email", GroupsClaim: "groups"}
	f.Fuzz(func(t *testing.T, token string) {
		var c claims
		if json.Unmarshal([]byte(token), &c) != nil {
			return
		}
		user, err := options.userOf(c)
		if err != nil {
			return
		}
		for _, name := range append(user.Groups, user.Name) {
			if name == "" || name != textproto.TrimString(name) || strings.ContainsAny(name, "\r\n\x00") || strings.HasPrefix(name, "system:") {
				t.Errorf("%q is Kubernetes' own name, or would not reach the API server as it is", name)
			}
		}
	})
}

package view

import (
	"encoding/base64"
	"testing"
)

func FuzzParsePosition(f *testing.F) {
	f.Add(`{"u":"a","t":"b","r":2,"h":"c","c":true,"s":1800000000,"ss":"d","i":3,"p":1800000060}`)
	f.Fuzz(func(t *testing.T, content string) {
		position, err := ParsePosition(base64.RawURLEncoding.EncodeToString([]byte(content)))
		if err != nil {
			return
		}
		if again, err := ParsePosition(position.String()); err != nil || *again != *position {
			t.Errorf("%#v reads back as %#v, %v", position, again, err)
		}
	})
}

package influxdb

import (
	"strings"
	"testing"
)

func FuzzReadValues(f *testing.F) {
	f.Add("#datatype,string,long,double\n#default,_result,,1\n,result,table,_value\n,,0,2.5\n,,0,\n")
	f.Add("#datatype,dateTime:RFC3339\n,_value\n,2027-01-01T00:00:00Z\n\n#datatype,string,long\n,error,reference\n,it failed,1\n")
	f.Fuzz(func(t *testing.T, body string) {
		values, err := readValues([]byte(body))
		if (err == nil) == (values == nil) || len(values) > strings.Count(body, "\n") {
			t.Errorf("got %v and %v, want an error or at most a value for each row", values, err)
		}
	})
}

package schedule

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"
)

func window(t testing.TB, text string) Window {
	t.Helper()
	w, err := ParseWindow(text)
	if err != nil {
		t.Fatalf("%q %v", text, err)
	}
	return w
}

func utc(text string) time.Time {
	at, err := time.Parse("2006-01-02 15:04", text)
	if err != nil {
		panic(err)
	}
	return at
}

func TestOpenings(t *testing.T) {
	for _, c := range []struct{ when, except, from, opens, closes string }{
		{"Mon-Fri 08:00-18:00 Europe/Berlin", "", "2027-01-09 12:00", "2027-01-11 07:00", "2027-01-11 17:00"},
		{"Mon-Fri 08:00-18:00 Europe/Berlin", "2027-01-11..2027-01-12", "2027-01-09 12:00", "2027-01-13 07:00", "2027-01-13 17:00"},
		{"Fri 22:00-06:00 UTC", "2027-01-09", "2027-01-08 05:00", "2027-01-08 22:00", "2027-01-09 06:00"},
		{"Sat-Mon UTC", "", "2027-01-06 00:00", "2027-01-09 00:00", "2027-01-12 00:00"},
		{"2027-11-26..2027-11-29 UTC", "", "2027-01-01 00:00", "2027-11-26 00:00", "2027-11-30 00:00"},
		// Berlin skips 02:00 to 03:00 on 28 March, and repeats it on 31 October.
		{"02:30-04:00 Europe/Berlin", "", "2027-03-27 12:00", "2027-03-28 01:00", "2027-03-28 02:00"},
		{"02:10-02:20 Europe/Berlin", "", "2027-03-27 12:00", "2027-03-29 00:10", "2027-03-29 00:20"},
		{"02:30-04:00 Europe/Berlin", "", "2027-10-30 12:00", "2027-10-31 00:30", "2027-10-31 03:00"},
	} {
		w := window(t, c.when)
		if dates, err := ParseDates(c.except); err == nil {
			w = w.Except(dates)
		}
		opens := w.Next(utc(c.from))
		if closes := w.Next(opens); !opens.Equal(utc(c.opens)) || !closes.Equal(utc(c.closes)) || !w.Open(opens) || w.Open(closes) {
			t.Errorf("%+v: opens at %s and closes at %s", c, opens, closes)
		}
	}
}

func TestWindowsAsPeopleTypeThem(t *testing.T) {
	want := window(t, "Mon-Fri 08:00-18:00 UTC")
	for _, text := range []string{" monday - FRIDAY  8:00 – 18:00 UTC\r\n", "08:00-18:00 Mon..Fri UTC", "Mon-Fri, 8:00-18:00, UTC", "Mon, Tues, Wed,Thurs-Fri 08:00-18:00 UTC"} {
		if got := window(t, text); !reflect.DeepEqual(got, want) {
			t.Errorf("%q gives %+v", text, got)
		}
	}
	if zone := window(t, "Mon america/new_york").zone.String(); zone != "America/New_York" {
		t.Errorf("got the zone %s", zone)
	}
	for text, cause := range map[string]string{
		"Mon-Fri 08:00-18:00": "no time zone", "UTC": "needs days", "Mon Local": "no time zone", "Mo UTC": "no weekday",
		"8-18 UTC": "24-hour clock", "08:00-25:00 UTC": "no span of hours", "08:00-08:00 UTC": "starts when it ends",
		"2027-02-30 UTC": "no date", "2027-02-03..2027-02-01 UTC": "ends before it starts", "Mon Tue UTC": "days twice",
		"08:00-12:00, 13:00-18:00 UTC": "a window of their own", "Sat,Sun": "no time zone",
	} {
		if _, err := ParseWindow(text); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q gives %v, want %q", text, err, cause)
		}
	}
}

func TestAZoneIsLoadedOnceHoweverItIsSpelt(t *testing.T) {
	first := window(t, "Mon asia/tokyo").zone
	for _, name := range []string{"ASIA/TOKYO", "aSia/toKyo", "Asia/Tokyo"} {
		if window(t, "Mon "+name).zone != first {
			t.Errorf("%s was loaded again", name)
		}
	}
}

func TestOverlaps(t *testing.T) {
	always, never := window(t, "00:00-24:00 UTC"), window(t, "2020-01-01 UTC")
	n := func(count int32) *int32 { return &count }
	for want, schedules := range map[string][]Schedule{
		"2..10":  {{Window: never, Min: n(9)}},
		"5..30":  {{Window: always, Min: n(5), Max: n(20)}, {Window: always, Min: n(3), Max: n(30)}},
		"0..0":   {{Window: always, Max: n(0)}},
		"1..1":   {{Window: always, Max: n(1)}},
		"4..10":  {{Window: always, Max: n(0)}, {Window: always, Min: n(4)}},
		"10..10": {{Window: always, Min: n(50)}},
	} {
		if b := At(utc("2027-01-01 00:00"), 2, 10, schedules); fmt.Sprintf("%d..%d", b.Min, b.Max) != want || !b.Next.IsZero() {
			t.Errorf("got %+v, want %s", b, want)
		}
	}
}

// The reference walks the clock a minute at a time. It reads the latest wall time
// seen so far, since a repeated hour must not open or close a window twice.
func TestAgainstAMinuteByMinuteReference(t *testing.T) {
	changes := map[string][]string{
		"Europe/Berlin": {"2027-03-28", "2027-10-31"}, "America/New_York": {"2027-03-14", "2027-11-07"},
		"Australia/Lord_Howe": {"2027-04-04", "2027-10-03"}, "America/Santiago": {"2027-04-04", "2027-09-05"},
		"Pacific/Apia": {"2011-12-30"}, "Asia/Kathmandu": {"2028-02-29"}, "UTC": {"2027-12-31"},
	}
	for name, dates := range changes {
		zone, err := time.LoadLocation(name)
		if err != nil {
			t.Fatal(err)
		}
		for seed := range uint64(40) {
			random := rand.New(rand.NewPCG(seed, 0))
			middle := utc(dates[int(seed)%len(dates)] + " 00:00")
			minute := func() int { return []int{random.IntN(240), 1380 + random.IntN(60), random.IntN(1440)}[random.IntN(3)] }
			from, to := minute(), minute()
			first, days := time.Weekday(random.IntN(7)), 1+random.IntN(7)
			except := middle.AddDate(0, 0, random.IntN(6)-3).Format(time.DateOnly)
			if from == to {
				continue
			}
			text := fmt.Sprintf("%s-%s %d:%02d-%d:%02d %s", first, (first+time.Weekday(days-1))%7, from/60, from%60, to/60, to%60, name)
			excepted, _ := ParseDates(except)
			w := window(t, text).Except(excepted)

			opensOn := func(day time.Time) bool {
				return int(day.Weekday()-first+7)%7 < days && day.Format(time.DateOnly) != except
			}
			var wall, edge time.Time
			for at, was := middle.AddDate(0, 0, -3), false; at.Before(middle.AddDate(0, 0, 3)); at = at.Add(time.Minute) {
				_, offset := at.In(zone).Zone()
				started := !wall.IsZero()
				if shown := at.Add(time.Duration(offset) * time.Second); shown.After(wall) {
					wall = shown
				}
				now := wall.Hour()*60 + wall.Minute()
				open := opensOn(wall) && now >= from && (now < to || to < from) || to < from && now < to && opensOn(wall.AddDate(0, 0, -1))
				if w.Open(at) != open || (started && (open != was) != at.Equal(edge)) {
					t.Fatalf("%q except %s at %s: want open=%t after %t; the next edge was given as %s", text, except, at, open, was, edge)
				}
				if !started || open != was {
					was, edge = open, w.Next(at)
				}
			}
		}
	}
}

func FuzzParseWindow(f *testing.F) {
	for _, seed := range []string{"Mon-Fri 08:00-18:00 Europe/Berlin", "22:00-06:00 UTC", "2027-11-26..2027-11-29, 2028-01-01 Sat,Sun Etc/GMT-3"} {
		f.Add(seed, int32(1_800_000_000))
	}
	f.Fuzz(func(t *testing.T, text string, seconds int32) {
		w, err := ParseWindow(text)
		if err != nil {
			return
		}
		now := time.Unix(int64(seconds), 0)
		if next := w.Next(now); !next.IsZero() && (!next.After(now) || w.Open(next) == w.Open(now) || w.Open(next.Add(-time.Second)) != w.Open(now)) {
			t.Errorf("%q at %s: %s is not the next edge", text, now, next)
		}
	})
}

package sourcetest

import (
	"fmt"
	"testing"

	"evenkeel.dev/evenkeel/internal/source"
)

func (f fixture) readsAQueue(t *testing.T) {
	s := f.open(t, Client{})
	f.awaitOrders(t, s)
	// Reading takes no message.
	Must(t, Check(Read(s, f.Ask(orders)), ordersWaiting, 0))
}

func (f fixture) emptyIsZero(t *testing.T) {
	Must(t, f.server.Fill("empty", 0, 0))
	Await(t, f.open(t, Client{}), f.Ask("empty"), 0, 0)
}

func (f fixture) missingIsUnknown(t *testing.T) {
	s := f.open(t, Client{})
	f.awaitOrders(t, s)
	// The second answer also shows that asking did not create the queue.
	first, second := Read(s, f.missing()), Read(s, f.missing())
	if first.Err == nil || fmt.Sprint(first.Err) != fmt.Sprint(second.Err) {
		t.Fatalf("got %+v and then %+v, want the same error", first, second)
	}
	t.Log(first.Err)
}

func (f fixture) inFlightCounts(t *testing.T) {
	s := f.open(t, Client{})
	Must(t, f.server.Fill("busy", 3, 2))
	Must(t, f.server.Fill("taken", 0, 1))
	Await(t, s, f.Ask("busy"), 3, 2)
	Await(t, s, f.Ask("taken"), 0, 1)
}

func (f fixture) batchInOrder(t *testing.T) {
	s := f.open(t, Client{})
	Must(t, f.server.Fill("one", 1, 0))
	Must(t, f.server.Fill("two", 2, 0))
	Await(t, s, f.Ask("one"), 1, 0)
	Await(t, s, f.Ask("two"), 2, 0)

	const fails = -1
	answers := ReadAll(s, f.missing(), f.Ask("two"), f.Ask(orders), source.Question{}, f.Ask("one"), f.Ask("two"))
	for i, want := range []int{fails, 2, ordersWaiting, fails, 1, 2} {
		if want == fails && answers[i].Err == nil {
			t.Errorf("answer %d: got %+v, want an error", i, answers[i])
		} else if err := Check(answers[i], want, 0); want != fails && err != nil {
			t.Errorf("answer %d: %v", i, err)
		}
	}
}

// namesStayText asks for queues that do not exist, by names that would lead to orders or harm it if they were taken for syntax.
func (f fixture) namesStayText(t *testing.T) {
	s := f.open(t, Client{})
	f.awaitOrders(t, s)
	for _, name := range []string{
		"*", ">", "order?", "order.*", "orders,orders", "orders orders", "orders.orders",
		"x/../orders", "orders/", "orders?x=1", "orders#x", "%6frders",
		"orders\r\nDEL orders\r\n", "orders\x00", "orders\xff", `orders"}`, "orders'; DELETE FROM orders; --",
	} {
		got := Read(s, f.Ask(name))
		mayBeZero := f.Missing != source.Question{}
		if got.Err == nil && (!mayBeZero || got.Value != 0) {
			t.Errorf("%q: got %+v, want an error", name, got)
		}
		if err := Check(Read(s, f.Ask(orders)), ordersWaiting, 0); err != nil {
			t.Fatalf("after %q: %v", name, err)
		}
	}
}

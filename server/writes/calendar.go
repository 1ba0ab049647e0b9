package writes

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/bedel-mcp/bedel/server/gateway"
)

const (
	getEvents    = "core_calendar_get_calendar_events"
	moveEvent    = "core_calendar_update_event_start_day"
	deleteEvents = "core_calendar_delete_calendar_events"

	copiesField = "events"
	startField  = "start"
	editedField = "last edited"

	frontPage = 1
)

var (
	// events are calendar events, by ID.
	events = &gateway.Kind{Name: "event", Noun: "event", Uses: []string{getEvents}, Read: readEvents, Restore: restoreEvents}
	// newEvents count the user's own events with the name Key and the start ID, in
	// the course In and the group Part, so that one can be watched before it exists.
	newEvents = &gateway.Kind{Name: "event by name", Noun: "event", Uses: []string{getEvents}, Read: readEach(readNewEvent), Restore: restoreNewEvents}
)

var calendarChecks = []gateway.Check{
	{
		Function: "core_calendar_create_calendar_events", Kinds: []*gateway.Kind{newEvents}, Plan: planNewEvents,
		Pitfalls: []string{"Without courseid the event is private. An event that you may not create is only a warning. An event does not set an activity's deadline."},
	},
	{
		Function: moveEvent, Kinds: []*gateway.Kind{events}, Plan: planEventMove,
		Pitfalls: []string{"It changes the day and keeps the time of day. Moving an activity's event moves the activity's own date."},
	},
	{Function: deleteEvents, Kinds: []*gateway.Kind{events}, Plan: planEventDeletion},
}

// visibleEvents returns those of the events that Moodle shows the user.
func visibleEvents(ctx context.Context, c *gateway.Call, ids []int64) ([]object, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	answer, err := c.Fetch(ctx, getEvents, object{
		"events":  object{"eventids": each(ids, func(id int64) any { return id })},
		"options": object{"userevents": false, "siteevents": false},
	})
	return slices.DeleteFunc(items(at(answer, "events")), func(e object) bool { return !slices.Contains(ids, numberAt(e, "id")) }), err
}

func readEvents(ctx context.Context, c *gateway.Call, refs []gateway.Ref) (map[gateway.Ref]gateway.Thing, error) {
	existing, err := query[int64](ctx, c, `SELECT id FROM {event} WHERE id IN (?)`, idsOf(refs))
	if err != nil {
		return nil, err
	}
	thing := func(name string, start int64) gateway.Thing {
		return gateway.Thing{Name: name, Cells: []gateway.Cell{permanent(existsField, flag(start != 0)), cell(startField, date(c, start))}}
	}
	things := map[gateway.Ref]gateway.Thing{}
	for _, ref := range refs {
		if !slices.Contains(existing, ref.ID) {
			things[ref] = thing(fmt.Sprint("event ", ref.ID), 0)
		}
	}
	seen, err := visibleEvents(ctx, c, existing)
	for _, e := range seen {
		things[gateway.Ref{Kind: refs[0].Kind, ID: numberAt(e, "id")}] = thing(fmt.Sprintf("event %q", e["name"]), numberAt(e, "timestart"))
	}
	return things, err
}

func restoreEvents(_ *gateway.Call, targets []gateway.Target) []gateway.Write {
	return each(targets, func(t gateway.Target) gateway.Write {
		return gateway.Write{Function: moveEvent, Args: object{"eventid": t.Ref.ID, "daytimestamp": asInteger(t.Value(startField))}}
	})
}

// watchEvent refuses an event that does not exist.
func watchEvent(ctx context.Context, p *gateway.Plan, id int64) (gateway.Ref, gateway.Thing, error) {
	ref := events.Ref(0, id)
	now, err := watch(ctx, p, ref)
	if err == nil && now.Value(existsField) == flag(false) {
		p.Refuse(ref, "there is no such event")
	}
	return ref, now, err
}

func planEventMove(ctx context.Context, c *gateway.Call, p *gateway.Plan) error {
	ref, now, err := watchEvent(ctx, p, numberAt(p.Args, "eventid"))
	zone := c.Session.Location()
	day, clock := time.Unix(numberAt(p.Args, "daytimestamp"), 0).In(zone), time.Unix(asInteger(now.Value(startField)), 0).In(zone)
	start := time.Date(day.Year(), day.Month(), day.Day(), clock.Hour(), clock.Minute(), clock.Second(), 0, zone)
	p.Want(ref, startField, date(c, start.Unix()))
	return err
}

func planEventDeletion(ctx context.Context, c *gateway.Call, p *gateway.Plan) error {
	for _, row := range items(p.Args["events"]) {
		ref, _, err := watchEvent(ctx, p, numberAt(row, "eventid"))
		if err != nil {
			return err
		}
		p.Want(ref, existsField, flag(false))
		p.Want(ref, startField, date(c, 0))
	}
	p.Irreversible("a deleted event is gone")
	return nil
}

func readNewEvent(ctx context.Context, c *gateway.Call, ref gateway.Ref) (*gateway.Thing, error) {
	ids, err := query[int64](ctx, c, `SELECT id FROM {event} WHERE userid = ? AND courseid = ? AND groupid = ? AND timestart = ? AND name = ?`,
		c.Session.Key.UserID, ref.In, ref.Part, ref.ID, ref.Key)
	if err != nil {
		return nil, err
	}
	seen, err := visibleEvents(ctx, c, ids)
	var newest object
	for _, e := range seen {
		if numberAt(e, "id") > numberAt(newest, "id") {
			newest = e
		}
	}
	return &gateway.Thing{Name: fmt.Sprintf("%q on %s", ref.Key, date(c, ref.ID).Shown), Cells: []gateway.Cell{
		cell(copiesField, integer(int64(len(seen)))),
		fact(idField, integer(numberAt(newest, "id"))), fact(editedField, date(c, numberAt(newest, "timemodified"))),
	}}, err
}

func restoreNewEvents(_ *gateway.Call, targets []gateway.Target) []gateway.Write {
	return batches(deleteEvents, "events", each(targets, func(t gateway.Target) any {
		return object{"eventid": asInteger(t.Value(idField)), "repeat": true}
	}), nil)
}

func planNewEvents(ctx context.Context, c *gateway.Call, p *gateway.Plan) error {
	for _, row := range items(p.Args["events"]) {
		ref := gateway.Ref{Kind: newEvents.Name, In: numberAt(row, "courseid"), Part: numberAt(row, "groupid"), ID: numberAt(row, "timestart"), Key: argument(row["name"])}
		if row["timestart"] == nil {
			return gateway.Unverifiable("an event has no timestart")
		}
		// Moodle's default type is "user", whatever the course or group.
		switch {
		case row["eventtype"] != nil:
		case ref.Part != 0:
			row["eventtype"] = "group"
		case ref.In == frontPage:
			row["eventtype"] = "site"
		case ref.In != 0:
			row["eventtype"] = "course"
		}
		now, err := watch(ctx, p, ref)
		if err != nil {
			return err
		}
		copies := asInteger(now.Value(copiesField))
		if !p.Want(ref, copiesField, integer(copies+1)) {
			p.Refuse(ref, "the call has this event twice")
		}
		if copies > 0 {
			c.Note("The calendar already had %s.", now.Name)
		}
		p.Guard(ref, idField, editedField)
	}
	return nil
}

// Package writes declares how the gateway checks Moodle's most used write
// functions, one file for each subject, and offers moodle_undo.
//
// Every read starts with a call to Moodle as the key's user, whose answer says
// what that user may see. Only then does SQL fetch the stored values, which no
// function gives exactly or for just the rows in question.
package writes

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/bedel-mcp/bedel/gen/rest"
	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/server/gateway"
	"github.com/bedel-mcp/bedel/server/moodledb"
)

// Extensions returns the checks and moodle_undo.
func Extensions() []gateway.Extension {
	var all []gateway.Extension
	var reads []string
	for _, check := range slices.Concat(
		gradeChecks, gradebookChecks, flagChecks, deadlineChecks, overrideChecks, calendarChecks, courseChecks, activityChecks,
		visibilityChecks, postChecks, enrolmentChecks, groupChecks, memberChecks, submissionChecks, questionChecks, messageChecks,
	) {
		check.Plan = whereSimulated(check.Plan)
		x := check.Extension()
		all, reads = append(all, x), append(reads, x.Uses...)
	}
	return append(all, undoTool(reads))
}

// BatchRows is how many rows fit one request to Moodle. The widest row, a grade
// with feedback, has 7 fields, and PHP's max_input_vars is 1,000 unless raised.
const BatchRows = 100

// object is an object of dynamic data.
type object = map[string]any

type planner = func(context.Context, *gateway.Call, *gateway.Plan) error

// whereSimulated lets a write through, unverified, if the simulated school lacks
// a function that its check reads with.
func whereSimulated(check planner) planner {
	return func(ctx context.Context, c *gateway.Call, p *gateway.Plan) error {
		err := check(ctx, c, p)
		if refusal, ok := errors.AsType[*rest.Error](err); ok && refusal.Code == "notsimulated" {
			return gateway.Unverifiable("the simulated school lacks " + refusal.Function)
		}
		return err
	}
}

// wrongID puts a cause to Moodle's opaque answer for an id that it cannot find.
func wrongID(err error, format string, args ...any) error {
	if refusal, ok := errors.AsType[*rest.Error](err); ok && strings.HasPrefix(refusal.Code, "invalidrecord") {
		return fmt.Errorf(format, args...)
	}
	return err
}

// plan makes a [gateway.Check]'s Plan from one that takes typed arguments.
func plan[A any](typed func(context.Context, *gateway.Call, *gateway.Plan, A) error) planner {
	return func(ctx context.Context, c *gateway.Call, p *gateway.Plan) error {
		var args A
		if err := catalog.Bind(c.Args, &args); err != nil {
			return err
		}
		return typed(ctx, c, p, args)
	}
}

// items returns the objects of a list in dynamic data, to be filled in.
func items(list any) []object {
	values, _ := list.([]any)
	objects := make([]object, len(values))
	for i, value := range values {
		objects[i], _ = value.(object)
	}
	return objects
}

// query reads rows whose columns are the fields of T, in order.
func query[T any](ctx context.Context, c *gateway.Call, text string, args ...any) ([]T, error) {
	return moodledb.Collect(ctx, c.Session.Site().DB, func(rows *sql.Rows, row *T) error {
		value := reflect.ValueOf(row).Elem()
		if value.Kind() != reflect.Struct {
			return rows.Scan(row)
		}
		fields := make([]any, value.NumField())
		for i := range fields {
			fields[i] = value.Field(i).Addr().Interface()
		}
		return rows.Scan(fields...)
	}, text, args...)
}

// queryOne is query for the first row. Without one it returns the zero T.
func queryOne[T any](ctx context.Context, c *gateway.Call, text string, args ...any) (row T, err error) {
	rows, err := query[T](ctx, c, text, args...)
	if len(rows) > 0 {
		row = rows[0]
	}
	return row, err
}

// queryMap is query with the rows indexed by a key.
func queryMap[K comparable, T any](ctx context.Context, c *gateway.Call, key func(T) K, text string, args ...any) (map[K]T, error) {
	rows, err := query[T](ctx, c, text, args...)
	index := make(map[K]T, len(rows))
	for _, row := range rows {
		index[key(row)] = row
	}
	return index, err
}

func each[T, U any](list []T, convert func(T) U) []U {
	converted := make([]U, len(list))
	for i, item := range list {
		converted[i] = convert(item)
	}
	return converted
}

func idsOf(refs []gateway.Ref) []int64 {
	return each(refs, func(ref gateway.Ref) int64 { return ref.ID })
}

// batches returns the writes that send rows as one argument of a function,
// beside the other arguments.
func batches(function, argument string, rows []any, others object) []gateway.Write {
	var writes []gateway.Write
	for batch := range slices.Chunk(rows, BatchRows) {
		args := object{argument: batch}
		maps.Copy(args, others)
		writes = append(writes, gateway.Write{Function: function, Args: args})
	}
	return writes
}

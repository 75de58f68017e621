package cli

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
)

// A reply is a JSON object from the gateway.
type reply map[string]any

// A view prints a reply for a person.
type view func(reply)

func (r reply) text(field string) string {
	text, _ := r[field].(string)
	return text
}

func (r reply) object(field string) reply {
	object, _ := r[field].(map[string]any)
	return object
}

// rows returns a list of objects, or an object of objects with each one's key as its name.
func (r reply) rows(field string) (rows []reply) {
	items, _ := r[field].([]any)
	byName, _ := r[field].(map[string]any)
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		if row, ok := byName[name].(map[string]any); ok {
			row["name"], items = name, append(items, row)
		}
	}
	for _, item := range items {
		if row, ok := item.(map[string]any); ok {
			rows = append(rows, row)
		}
	}
	return rows
}

// cell returns a field, or one inside it as in services.url, on one line that is safe to print.
func (r reply) cell(field string) string { return printable(format(map[string]any(r), field)) }

func format(value any, field string) string {
	var parts []string
	switch value := value.(type) {
	case map[string]any:
		if name, inner, _ := strings.Cut(field, "."); name != "" {
			if at, err := time.Parse(time.RFC3339, reply(value).text(name)); err == nil && (strings.HasSuffix(name, "At") || name == "time" || name == "at") {
				return at.Local().Format(time.DateTime)
			}
			return format(value[name], inner)
		}
		for _, name := range slices.Sorted(maps.Keys(value)) {
			parts = append(parts, name+"="+format(value[name], ""))
		}
	case []any:
		for _, item := range value {
			parts = append(parts, format(item, field))
		}
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64)
	case string, bool:
		return fmt.Sprint(value)
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", ")
}

func columns(write func(line func(cells ...string))) {
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	write(func(cells ...string) { fmt.Fprintln(w, strings.Join(cells, "\t")) })
	w.Flush()
}

// table shows fields of each row of a list, under their names.
func table(list string, fields ...string) view {
	return func(r reply) { printTable(r.rows(list), fields...) }
}

func printTable(rows []reply, fields ...string) {
	columns(func(line func(...string)) {
		line(strings.Fields(strings.ToUpper(strings.Join(fields, " ")))...)
		for _, row := range rows {
			cells := make([]string, len(fields))
			for i, field := range fields {
				cells[i] = cmp.Or(row.cell(field), "-")
			}
			line(cells...)
		}
	})
}

// details shows those of the fields that have a value, one a line.
func details(fields ...string) view {
	return func(r reply) {
		columns(func(line func(...string)) {
			for _, field := range fields {
				if cell := r.cell(field); cell != "" {
					line(field, cell)
				}
			}
		})
	}
}

// value shows one field alone, for a script to take.
func value(field string) view {
	return func(r reply) { fmt.Println(r.cell(field)) }
}

// content shows a field that holds lines of a box's files.
func content(field string) view {
	return func(r reply) { printContent(r.text(field)) }
}

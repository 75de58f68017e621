package api

import (
	"fmt"
	"net/http"
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/boxgate/boxgate/internal/audit"
	"github.com/boxgate/boxgate/internal/dirsync"
	"github.com/boxgate/boxgate/internal/files"
	"github.com/boxgate/boxgate/internal/problem"
	"github.com/boxgate/boxgate/internal/review"
)

// maxFaults is how many of an input's faults an error names.
const maxFaults = 5

// huma has only a global for the shape of its errors.
func init() { huma.NewError = inputError }

// inputError words what huma found wrong with a request.
func inputError(status int, summary string, faults ...error) huma.StatusError {
	if status == http.StatusRequestEntityTooLarge {
		return problem.RequestTooLarge.New("Upload large content as a file.", "a JSON body must have under %d bytes", maxBody)
	}
	var parts []string
	for _, fault := range faults[:min(len(faults), maxFaults)] {
		part := fault.Error()
		if detail, ok := fault.(*huma.ErrorDetail); ok { //nolint:errorlint // huma passes them unwrapped
			// Without the value, which may be long, or a secret.
			part = fmt.Sprintf("%.100s: %.300s", fieldName(detail.Location), detail.Message)
		}
		parts = append(parts, part)
	}
	if len(parts) > 0 {
		summary = strings.Join(parts, "; ")
	}
	return problem.Invalid.New("The tool's schema, or /openapi.json, describes each field.", "%s", summary)
}

// fieldName turns body.services[0].port into services[0].port.
func fieldName(location string) string {
	if _, field, ok := strings.Cut(location, "."); ok {
		return field
	}
	return location
}

// schemaNames tells apart the types that have the same name in different packages.
var schemaNames = map[reflect.Type]string{
	reflect.TypeFor[audit.Entry]():    "AuditEntry",
	reflect.TypeFor[audit.Page]():     "AuditPage",
	reflect.TypeFor[dirsync.Entry]():  "SyncEntry",
	reflect.TypeFor[files.Info]():     "FileInfo",
	reflect.TypeFor[files.Event]():    "FileEvent",
	reflect.TypeFor[review.Summary](): "ReportSummary",
	reflect.TypeFor[review.Line]():    "TranscriptLine",
	reflect.TypeFor[review.Request](): "ReviewRequest",
}

func newRegistry() huma.Registry { return huma.NewMapRegistry("#/components/schemas/", schemaName) }

func schemaName(t reflect.Type, hint string) string {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if name, ok := schemaNames[t]; ok {
		return name
	}
	return huma.DefaultSchemaNamer(t, hint)
}

// Package fault holds what icad tells its users when something is wrong: errors
// that they can act on, and warnings. Any other error is icad's own and stays in the log.
package fault

import (
	"errors"
	"fmt"
)

// Code classifies an Error. The server maps each code to an HTTP status.
type Code string

// The classes of error that reach users.
const (
	Invalid      Code = "invalid"      // the input or a parameter is wrong
	TooLarge     Code = "too_large"    // the input passes a limit
	NotFound     Code = "not_found"    // no such thing, or it is another owner's
	Conflict     Code = "conflict"     // the thing is in the wrong state
	Busy         Code = "busy"         // try again later
	Unauthorized Code = "unauthorized" // no token, or an unknown one
	Unavailable  Code = "unavailable"  // the database or the storage is out of reach or full
	Corrupt      Code = "corrupt"      // stored bytes fail their checksum
)

// Error is a failure whose message is written for the user: it says what is
// wrong, where, and what to do.
type Error struct {
	Code Code
	// Field names the parameter or option at fault, if there is one.
	Field   string
	Message string
}

func (e *Error) Error() string {
	if e.Field == "" {
		return e.Message
	}
	return e.Field + ": " + e.Message
}

// Newf returns an Error with the given code.
func Newf(code Code, format string, args ...any) error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Invalidf reports bad input. Field is empty when no one parameter is at fault.
func Invalidf(field, format string, args ...any) error {
	return &Error{Code: Invalid, Field: field, Message: fmt.Sprintf(format, args...)}
}

// CodeOf returns the code of the Error in err's chain, or "" if there is none.
func CodeOf(err error) Code {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Code
	}
	return ""
}

// Warning is something that a careful analyst would want to know about a result.
type Warning struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

// Warnf returns a Warning. Codes are snake_case and stable, so pipelines can test for them.
func Warnf(code, format string, args ...any) Warning {
	return Warning{Code: code, Message: fmt.Sprintf(format, args...)}
}

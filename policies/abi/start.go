package abi

import "errors"

// A Setting is one line of the operator's configuration for a policy.
type Setting struct {
	Name   string
	Values []string
}

// Settings is the first message that an instance of a policy gets.
type Settings []Setting

const (
	tagSettingName  = 1
	tagSettingValue = 2 // belongs to the name before it
)

var errValueWithoutName = errors.New("a setting's value comes before any name")

// Append adds the settings' encoding to msg.
func (s Settings) Append(msg []byte) []byte {
	for _, setting := range s {
		msg = appendItem(msg, tagSettingName, setting.Name)
		for _, value := range setting.Values {
			msg = appendItem(msg, tagSettingValue, value)
		}
	}
	return msg
}

// DecodeSettings reads settings.
func DecodeSettings(msg string) (Settings, error) {
	var s Settings
	for msg != "" {
		end := fieldEnd(msg)
		if end == 0 {
			return nil, errTruncated
		}
		tag, value := msg[0], msg[headerSize:end]
		msg = msg[end:]
		switch tag {
		case tagSettingName:
			s = append(s, Setting{Name: value})
		case tagSettingValue:
			if len(s) == 0 {
				return nil, errValueWithoutName
			}
			last := &s[len(s)-1]
			last.Values = append(last.Values, value)
		}
	}
	return s, nil
}

// A Manifest is the reply to [Settings].
type Manifest struct {
	Actions []Action // what the policy wants to be asked about
	Error   string   // why it cannot start, which fails the load
}

const (
	tagSubscription = 1
	tagError        = 2
)

// Append adds the manifest's encoding to msg.
func (m Manifest) Append(msg []byte) []byte {
	for _, action := range m.Actions {
		msg = appendItem(msg, tagSubscription, string(action))
	}
	return appendText(msg, tagError, m.Error)
}

// DecodeManifest reads a manifest. It keeps no reference to msg.
func DecodeManifest(msg []byte) (Manifest, error) {
	var m Manifest
	for len(msg) > 0 {
		end := fieldEnd(msg)
		if end == 0 {
			return Manifest{}, errTruncated
		}
		tag, value := msg[0], msg[headerSize:end]
		msg = msg[end:]
		switch tag {
		case tagSubscription:
			m.Actions = append(m.Actions, Action(value))
		case tagError:
			m.Error = string(value)
		}
	}
	return m, nil
}

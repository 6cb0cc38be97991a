package yamldoc

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
)

const (
	// precision is the size in bits of the mantissa of a Terraform number.
	precision = 512
	// maxDigits is the number of decimal digits that precision represents exactly.
	maxDigits = 150
)

// decodeScalar is parseScalar, except in a string field. There a number or a boolean
// would later become a string in its canonical representation, so an unquoted
// 1.10, 0123 or NO stays the string that was written.
func (d *decoder) decodeScalar(node *yaml.Node, path position) (any, error) {
	if node.Style != 0 {
		return parseScalar(node)
	}
	value, isCached := d.numbers[node.Value]
	var err error
	if !isCached {
		value, err = parseScalar(node)
	}
	switch value.(type) {
	case int64, json.Number:
		d.numbers[node.Value] = value
	}
	_, isString := value.(string)
	isNull := value == nil && err == nil
	if !isString && !isNull && !isCanonical(node.Value) && path.isTextField() {
		return node.Value, nil
	}
	return value, err
}

// isCanonical reports whether converting text to a number or a boolean and back gives text.
func isCanonical(text string) bool {
	number, err := strconv.ParseFloat(text, 64)
	return text == "true" || text == "false" || err == nil && text != "-0" && strconv.FormatFloat(number, 'f', -1, 64) == text
}

// parseScalar parses node as Kubernetes does: by YAML 1.1, with timestamps left as strings.
// Its errors never quote the value, which may be a secret.
func parseScalar(node *yaml.Node) (any, error) {
	tag := node.ShortTag()
	if node.Style == 0 || tag == "!!bool" {
		switch node.Value {
		case "true", "True", "TRUE", "yes", "Yes", "YES", "y", "Y", "on", "On", "ON":
			return true, nil
		case "false", "False", "FALSE", "no", "No", "NO", "n", "N", "off", "Off", "OFF":
			return false, nil
		}
	}
	switch tag {
	case "!!null":
		return nil, nil
	case "!!bool":
		return nil, errors.New("the value tagged !!bool is neither true nor false")
	case "!!int", "!!float":
		return parseNumber(node)
	case "!!binary":
		var text string
		if node.Decode(&text) != nil || !utf8.ValidString(text) {
			return nil, errors.New("a !!binary value must be base64 of UTF-8 text; drop the tag to keep the base64")
		}
		return text, nil
	default:
		return node.Value, nil
	}
}

func parseNumber(node *yaml.Node) (any, error) {
	text := strings.ReplaceAll(node.Value, "_", "")
	if len(text) > maxDigits {
		return nil, fmt.Errorf("the number is longer than the limit of %d digits; quote it to keep it as text", maxDigits)
	}
	if integer, ok := new(big.Int).SetString(text, 0); ok {
		return convertNumber(new(big.Float).SetPrec(precision).SetInt(integer)), nil
	}
	var rounded float64
	if node.Decode(&rounded) != nil || math.IsInf(rounded, 0) || math.IsNaN(rounded) {
		return nil, errors.New("the value is not a finite number; quote it to keep it as text")
	}
	if rounded == 0 { // 1e-999999999 would take minutes to format
		return int64(0), nil
	}
	number, _, err := big.ParseFloat(text, 10, precision, big.ToNearestEven)
	if err != nil {
		return nil, errors.New("the value is not a decimal number; quote it to keep it as text")
	}
	return convertNumber(number), nil
}

// convertNumber returns number as an int64 if that is exact, and otherwise as a json.Number.
func convertNumber(number *big.Float) any {
	if integer, accuracy := number.Int64(); accuracy == big.Exact {
		return integer
	}
	if number.IsInt() && number.MantExp(nil) <= precision {
		return json.Number(number.Text('f', 0))
	}
	return json.Number(number.Text('g', -1))
}

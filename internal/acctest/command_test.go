package acctest

import "testing"

func TestFindProviderBug(t *testing.T) {
	for output, isBug := range map[string]bool{
		"Stack trace from the plugin:\n\npanic: runtime error":           true,
		"Error: Plugin did not respond":                                  true,
		"Error: Provider produced inconsistent result after apply":       true,
		"Error: Provider produced invalid plan":                          true,
		"Error: Internal error in Tiphys":                                true,
		"Error: Cannot create\n\nThe server says: Internal error: no db": false,
		"Error: Invalid value for variable":                              false,
	} {
		if found := findProviderBug(output); (found != "") != isBug {
			t.Errorf("in %q: expected a match = %t, got %q", output, isBug, found)
		}
	}
}

package testrun

import (
	"encoding/xml"
	"errors"
	"io"
	"slices"
	"strings"

	"golang.org/x/net/html/charset"

	"github.com/exarch-go/exarch/internal/textfile"
)

// errNotJUnit is the error for a file that is some other kind of XML.
var errNotJUnit = errors.New("not JUnit XML")

type junitCase struct {
	Name     string        `xml:"name,attr"`
	Class    string        `xml:"classname,attr"`
	File     string        `xml:"file,attr"`
	Status   string        `xml:"status,attr"`
	Failures []junitDetail `xml:"failure"`
	Errors   []junitDetail `xml:"error"`
	Skips    []junitDetail `xml:"skipped"`
}

type junitDetail struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// parseJUnit reads JUnit XML. After an error it still returns the tests that came before.
// Each File is as the XML has it.
func parseJUnit(data []byte) (tests []Test, err error) {
	decoder := newXMLDecoder(data)
	var suites []string // those that are open
	isJUnit := false
	claimsFailure := false
	for {
		token, err := decoder.Token()
		switch {
		case err != nil && !isJUnit:
			return nil, errNotJUnit
		case err == io.EOF:
			return tests, checkClaim(claimsFailure, tests)
		case err != nil:
			return tests, err
		}

		switch element := token.(type) {
		case xml.StartElement:
			tag := element.Name.Local
			switch {
			case tag == "testsuites" || tag == "testsuite":
				isJUnit = true
				suites = append(suites, attribute(element, "name"))
				claimsFailure = claimsFailure || isPositive(element, "failures") || isPositive(element, "errors")
			case !isJUnit:
				return nil, errNotJUnit
			case tag == "testcase" && len(suites) > 0:
				var testCase junitCase
				if err := decoder.DecodeElement(&testCase, &element); err != nil {
					return tests, err
				}
				tests = append(tests, testCase.test(suites[len(suites)-1]))
			}
		case xml.EndElement:
			if element.Name.Local == "testsuites" || element.Name.Local == "testsuite" {
				suites = suites[:len(suites)-1]
			}
		}
	}
}

// newXMLDecoder also reads the control characters that runners copy from a test's output, which XML forbids.
func newXMLDecoder(data []byte) *xml.Decoder {
	text := string(data)
	isUTF16 := textfile.UTF16(data) != nil
	if isUTF16 {
		text = textfile.DecodeLossy(data)
	}
	cleaned := slices.DeleteFunc([]byte(text), func(b byte) bool {
		return b < ' ' && b != '\t' && b != '\n' && b != '\r'
	})
	decoder := xml.NewDecoder(strings.NewReader(string(cleaned)))
	decoder.CharsetReader = func(label string, input io.Reader) (io.Reader, error) {
		if isUTF16 {
			return input, nil
		}
		return charset.NewReaderLabel(label, input)
	}
	return decoder
}

func attribute(element xml.StartElement, name string) string {
	for _, attr := range element.Attr {
		if attr.Name.Local == name {
			return attr.Value
		}
	}
	return ""
}

func isPositive(element xml.StartElement, name string) bool {
	return strings.TrimLeft(attribute(element, name), "0") != ""
}

// checkClaim catches a suite that failed outside its cases.
func checkClaim(claimsFailure bool, tests []Test) error {
	if claimsFailure && !slices.ContainsFunc(tests, func(test Test) bool { return test.Outcome == Failed }) {
		return errors.New("it counts failures, but names none")
	}
	return nil
}

func (c junitCase) test(suite string) Test {
	test := Test{Name: c.Name, File: c.File, Outcome: Passed}
	switch {
	case c.Class != "" && c.Class != c.Name:
		test.Name = c.Class + "." + c.Name
	case suite != "" && suite != c.Name && len(suite) <= maxParentName:
		test.Name = suite + "." + c.Name
	}

	var texts []string
	for _, detail := range append(c.Failures, c.Errors...) {
		if !strings.Contains(detail.Text, detail.Message) {
			texts = append(texts, detail.Message)
		}
		texts = append(texts, detail.Text)
	}
	switch {
	case texts != nil || c.Status == "fail" || c.Status == "failed":
		test.Outcome = Failed
		test.Failure = strings.Join(texts, "\n")
	case c.Skips != nil || slices.Contains([]string{"notrun", "disabled", "skipped"}, c.Status):
		test.Outcome = Skipped
	}
	return test
}

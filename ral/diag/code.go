package diag

// The codes of diagnostics. Programs that react to an error should go by its code, never by its message.
// L is for text that cannot be read, P for syntax, T for names and types, and R for failures at run time.
const (
	CodeUnclosedString       = "L0001"
	CodeUnclosedBracket      = "L0002"
	CodeUnclosedSubstitution = "L0003"
	CodeNotText              = "L0004"
	CodeUnclosedDocument     = "L0005"
	CodeStrayCloser          = "L0006"
	CodeNestedRawString      = "L0007"

	CodeSyntax         = "P0001"
	CodeTouching       = "P0002" // two things need a space between them
	CodeMissingComma   = "P0003"
	CodeMisleading     = "P0004" // it parses, but would not do what it seems to
	CodeBraceExpansion = "P0005"

	CodeInternal         = "T0000"
	CodeRecursiveRow     = "T0002"
	CodeTypeTooLarge     = "T0003"
	CodeMismatch         = "T0010"
	CodeBadCall          = "T0011"
	CodeUnknownField     = "T0020"
	CodeMissingField     = "T0021"
	CodeRepeatedKey      = "T0022"
	CodeUnknownTag       = "T0030"
	CodeNotVariant       = "T0032"
	CodeMissingVerb      = "T0040"
	CodeNotValue         = "T0042"
	CodeArgumentCount    = "T0050"
	CodeDecoderArgument  = "T0054" // a function that reads stdin is given an argument
	CodeMisplacedSpread  = "T0056"
	CodeBadArgument      = "T0057" // of a program
	CodeIndexedLiteral   = "T0063"
	CodeRedirectedPipe   = "T0070"
	CodeUnknownName      = "T0071"
	CodeNotRunnable      = "T0072"
	CodeInfiniteType     = "T0073"
	CodeWrongKind        = "T0074"
	CodeDefinedLater     = "T0075"
	CodeUnknownOption    = "T0076"
	CodeValueAsOutput    = "T0078" // a value is piped or redirected
	CodeUnsettledExport  = "T0082"
	CodeUnsettledBinding = "T0083"
	CodeBadModule        = "T0084"

	CodeRunTime = "R0001"
)

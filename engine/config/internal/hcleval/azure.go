package hcleval

import (
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"azrig/engine/config/internal/piece"
	"azrig/resources"
)

type (
	// fetchedMark marks a value that derives from a secret in Azure.
	fetchedMark struct{}
	// expandMark marks a value that derives from expand().
	expandMark struct{}
)

// azureCalls asks Azure for the cloud macros of one scope, and keeps track of the answers.
type azureCalls struct {
	// lookup is nil unless Azure may be asked. publicOnly keeps it from secrets.
	lookup     func(resources.Lookup) (string, error)
	publicOnly bool
	// asked and askedSecret say that a cloud macro was reached. fetched holds
	// the secrets that were taken out of Azure or their marks, and failure is
	// the first lookup that failed.
	asked, askedSecret bool
	fetched            []string
	// minted says that Azure has answered with a SAS, and lasting holds its other answers.
	minted  bool
	lasting []string
	failure error
	// gaveSecret says that Azure has answered with a secret.
	gaveSecret bool
}

// lookupFunction is a cloud macro. Its value is unknown while the scope
// cannot ask Azure.
func (a *azureCalls) lookupFunction(form piece.Form) function.Function {
	spec := &function.Spec{Type: function.StaticReturnType(cty.String)}
	for _, part := range form.Parts {
		spec.Params = append(spec.Params, function.Parameter{Name: part.What, Type: cty.String, AllowUnknown: true})
	}
	if form.IsSAS() {
		spec.VarParam = &function.Parameter{Name: "permissions and life", Type: cty.String, AllowUnknown: true}
	}
	spec.Impl = func(args []cty.Value, _ cty.Type) (cty.Value, error) { return a.ask(form, args) }
	return function.New(spec)
}

func (a *azureCalls) ask(form piece.Form, args []cty.Value) (cty.Value, error) {
	v := cty.UnknownVal(cty.String)
	sensitive := form.IsSensitive()
	a.asked = true
	a.askedSecret = a.askedSecret || sensitive
	if texts, known := clearTexts(args); known {
		lookup, err := form.Lookup(texts)
		if err != nil {
			return cty.NilVal, err
		}
		if a.lookup != nil && a.failure == nil && (!sensitive || !a.publicOnly) {
			text, err := a.lookup(lookup)
			if err != nil {
				a.failure = err
			} else {
				v = cty.StringVal(text)
				a.noteAnswer(form, text)
			}
		}
	}
	if sensitive {
		v = v.Mark(fetchedMark{})
	}
	return v, nil
}

func (a *azureCalls) noteAnswer(form piece.Form, text string) {
	if form.IsSensitive() {
		a.fetched = append(a.fetched, text)
		a.gaveSecret = true
	}
	if form.IsSAS() {
		a.minted = true
	} else {
		a.lasting = append(a.lasting, text)
	}
}

// expandFunction only marks its text. [scope.pieces] gives it its meaning.
func expandFunction() function.Function {
	return function.New(&function.Spec{
		Params: []function.Parameter{{Name: "text", Type: cty.String, AllowUnknown: true}},
		Type:   function.StaticReturnType(cty.String),
		Impl:   func(args []cty.Value, _ cty.Type) (cty.Value, error) { return args[0].Mark(expandMark{}), nil },
	})
}

func hasSecretVariable(marks cty.ValueMarks) bool {
	for mark := range marks {
		if _, is := mark.(secretMark); is {
			return true
		}
	}
	return false
}

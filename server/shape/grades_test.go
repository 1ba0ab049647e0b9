package shape

import "testing"

func TestGradeCell(t *testing.T) {
	for entry, want := range map[string]any{
		`{"graderaw":0,"gradeformatted":"0.00"}`:                                     0.0,
		`{"graderaw":66.66667,"gradeformatted":"66,67"}`:                             66.66667,
		`{"graderaw":80,"gradeformatted":"<i class=\"icon\" title=\"Pass\"></i>80"}`: 80.0,
		`{"id":1}`:                                                           "not shown",
		`{"percentageformatted":"80.00 %"}`:                                  "80.00 %",
		`{"percentageformatted":"-"}`:                                        nil,
		`{"graderaw":80}`:                                                    80.0,
		`{"graderaw":null,"gradeformatted":"-"}`:                             nil,
		`{"graderaw":84,"gradeformatted":"B"}`:                               "B (84)",
		`{"graderaw":84,"gradeformatted":"84.00 (B)"}`:                       "84.00 (B)",
		`{"graderaw":2,"gradeformatted":"Good &amp; clear"}`:                 "Good & clear (2)",
		`{"graderaw":1,"gradeformatted":"0"}`:                                "0 (1)",
		`{"graderaw":5,"gradeformatted":"50.00 %"}`:                          "50.00 % (5)",
		`{"graderaw":72,"gradeformatted":"72.00","gradeishidden":true}`:      "72 (hidden)",
		`{"graderaw":null,"gradeformatted":"-","gradeishidden":true}`:        "hidden",
		`{"graderaw":10,"status":"dropped"}`:                                 "10 (dropped)",
		`{"graderaw":null,"gradeformatted":"Error","gradeneedsupdate":true}`: "awaiting regrade",
	} {
		if got := grade(data(t, entry).(map[string]any)).cell(true); got != want {
			t.Errorf("%s: got %#v, want %#v", entry, got, want)
		}
	}
}

func TestClassGrades(t *testing.T) {
	got := view(t, gradesFunction, `{"usergrades":[
		{"userid":1,"userfullname":"Ana","gradeitems":[
			{"id":5,"itemname":"Essay","itemmodule":"assign","cmid":50,"graderaw":40,"grademin":0,"grademax":50},
			{"id":9,"itemtype":"course","graderaw":40,"grademin":0,"grademax":50,"percentageformatted":"80,00 %"}]},
		{"userid":2,"userfullname":"Rui","gradeitems":[
			{"id":5,"itemname":"Essay","itemmodule":"assign","cmid":50,"graderaw":null,"grademin":0,"grademax":50},
			{"id":6,"itemname":"Essay","itemtype":"manual","graderaw":5,"grademin":0,"grademax":20,"gradeishidden":true},
			{"id":9,"itemtype":"course","graderaw":5,"grademin":0,"grademax":20}]}],"warnings":[`+warning+`]}`)
	want := `{"warnings":[` + warning + `],"items":{"columns":["id","name","type","max","cmid","hidden"],"rows":[` +
		`[5,"Essay #5","assign",50,50],[6,"Essay #6","manual",20,null,true],[9,"Course total","course","per student"]]},` +
		`"cells":"` + cellsLegend + `",` +
		`"columns":["userid","student","Essay #5","Essay #6","Course total","Course total max","Course total %"],` +
		`"rows":[[1,"Ana",40,null,40,50,80],[2,"Rui",null,5,5,20,25]]}`
	if got != want {
		t.Errorf("\n got %s\nwant %s", got, want)
	}
}

func TestOneStudentGetsFeedback(t *testing.T) {
	got := view(t, gradesFunction, `{"usergrades":[{"userid":1,"userfullname":"Ana","gradeitems":[
		{"id":5,"itemname":"Essay","itemtype":"manual","graderaw":40,"grademax":50,"feedback":"<p><b>Good</b></p>","feedbackformat":1}]}]}`)
	want := `{"userid":1,"student":"Ana","columns":["id","name","type","grade","max","percent","feedback"],"rows":[[5,"Essay","manual",40,50,80,"**Good**"]]}`
	if got != want {
		t.Errorf("\n got %s\nwant %s", got, want)
	}
}

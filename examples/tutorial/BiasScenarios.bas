Attribute VB_Name = "BiasScenarios"
Option Explicit

' Runs this model once for each scenario in an open pubbias workbook, and lists the results.
' The model needs these names:
'   bias_effect            the input cell that takes a scenario's effect
'   bias_draws             a column of 1,000 cells that takes its draws
'   bias_outputs           the cells to record after each run
'   bias_results           the top left cell of an empty area, for a row per scenario

Private Const REPORT_NAME As String = "magnesium.xlsx"
Private Const PSA_MACRO As String = "RunPSA"    ' Empty text gives deterministic results only.

Public Sub RunBiasScenarios()
    Dim report As Workbook, scenario As Range, results As Range, row As Long
    Dim oldScenario As Variant, oldEffect As Variant, oldDraws As Variant, failure As String

    Set report = Workbooks(REPORT_NAME)
    ThisWorkbook.Activate
    Set results = Named(ThisWorkbook, "bias_results")
    oldScenario = Named(report, "selected_scenario").Value
    oldEffect = Named(ThisWorkbook, "bias_effect").Formula
    oldDraws = Named(ThisWorkbook, "bias_draws").Value

    On Error GoTo Restore
    For Each scenario In Named(report, "scenario_names").Cells
        Named(report, "selected_scenario").Value = scenario.Value
        Application.Calculate
        results.Offset(row, 0).Value = scenario.Value
        RunOne report, results.Offset(row, 1)
        row = row + 1
    Next scenario

Restore:
    failure = Err.Description
    Named(report, "selected_scenario").Value = oldScenario
    Named(ThisWorkbook, "bias_effect").Formula = oldEffect
    Named(ThisWorkbook, "bias_draws").Value = oldDraws
    Application.Calculate
    If failure <> "" Then MsgBox "Stopped after " & row & " scenarios: " & failure
End Sub

Private Sub RunOne(ByVal report As Workbook, ByVal target As Range)
    Dim effect As Variant, output As Range, column As Long, found As Boolean

    effect = Named(report, "selected_effect").Value
    found = Not (IsError(effect) Or IsError(Named(report, "selected_draws").Cells(1, 1).Value))
    If found Then
        Named(ThisWorkbook, "bias_effect").Value = effect
        Named(ThisWorkbook, "bias_draws").Value = Named(report, "selected_draws").Value
        Application.Calculate
        If PSA_MACRO <> "" Then Application.Run PSA_MACRO
    End If
    For Each output In Named(ThisWorkbook, "bias_outputs").Cells
        ' A scenario with no estimate must not show the one before it.
        If found Then target.Offset(0, column).Value = output.Value Else target.Offset(0, column).Value = CVErr(xlErrNA)
        column = column + 1
    Next output
End Sub

Private Function Named(ByVal book As Workbook, ByVal rangeName As String) As Range
    Set Named = book.Names(rangeName).RefersToRange
End Function
